/** Finds the names in the config's toolset lists that would leave more tools enabled than was meant. */

import type { Problem } from "../../runtime/config/check_settings.ts";
import type { KeyPath } from "../../runtime/config/key_path.ts";
import { hasRestrictingWord } from "../../runtime/config/restrictions.ts";
import { intendedName, nearest, resembles } from "../../runtime/lib/nearest.ts";
import { SAFE } from "../../runtime/tool/registry.ts";
import { EVERYTHING } from "../../runtime/tool/tool_sources.ts";
import { prefixOf } from "../mcp/names.ts";
import { PRESETS, TOOLSET_ALIASES } from "../presets.ts";

type Lists = Record<string, string[]>;

export interface ToolsetLists {
  toolsets: Lists | string[];
  platform_toolsets: Lists;
  agent: { disabled_toolsets: string[] };
  mcp_servers: object;
  mcpServers: object;
}

const PREFIX = "hermes-";
const PLATFORMS = Object.keys(PRESETS).map((preset) => preset.slice(PREFIX.length));

/** Toolsets and presets that only Hermes has. A config that was copied from it may name them. */
const HERMES_NAMES = new RegExp(
  "^(video(_gen)?|stt|feishu_\\w+|computer_use|x_search|yuanbao|context_engine|honcho|coding|project|hermes-(cron|gateway|" +
    "api-server|whatsapp|signal|email|sms|matrix|mattermost|homeassistant|bluebubbles|weixin|wecom-callback|qqbot|" +
    "yuanbao|webhook|teams|google_chat))$",
);

/** Names that a user may well give to a platform of their own, although they are close to `cli` or `acp`. */
const LIKELY_OWN_PLATFORM = /^(hermes-)?(ci|app|patch|watch)$/;

/**
 * Any key of `toolsets` makes a new platform, so a misspelt one would leave the real platform with its default tools.
 * `prefix` is what the section's keys start with.
 */
export function problemWithPlatform(key: string, prefix: "" | typeof PREFIX): string | undefined {
  const spellings = PLATFORMS.map((platform) => prefix + platform);
  if (spellings.includes(key) || LIKELY_OWN_PLATFORM.test(key)) return undefined;

  const [, head = "", rest = ""] = /^([a-z]+)[-_ ](.+)/i.exec(key) ?? [];
  const bare = resembles(head, PREFIX) ? rest : key.replace(/^hermes/i, "");
  const meant = intendedName(bare, PLATFORMS);
  if (meant) return `No platform has this name. Did you mean ${prefix}${meant}?`;

  return /^(safe|default|enabled|disabled?|exclude|include|deny|allow)$/i.test(key)
    ? `This is not a platform. Use ${prefix}cli for the default tools, or agent.disabled_toolsets to leave some out.`
    : undefined;
}

/**
 * The unknown names in `lists`. `known` has the names of the tools, toolsets and plugins. An unknown name enables
 * nothing, so it is `harmless` unless it was meant to restrict: it may be meant for Hermes, or for another runtime.
 */
export function unknownToolsets(
  config: ToolsetLists,
  known: Iterable<string>,
  lists = listsIn(config),
): (Problem & { harmless: boolean })[] {
  const servers = Object.keys({ ...config.mcpServers, ...config.mcp_servers });
  const prefixes = servers.map((server) => prefixOf(server, servers));

  const names = new Set([
    ...known,
    ...[SAFE, "mcp", "custom", ...EVERYTHING, ...Object.keys({ ...PRESETS, ...TOOLSET_ALIASES })],
    ...servers.flatMap((server) => [server, `mcp-${server}`]),
    ...Object.keys(Array.isArray(config.toolsets) ? {} : config.toolsets),
    ...Object.keys(config.platform_toolsets).map((platform) => PREFIX + platform),
  ]);
  const isKnown = (name: string) =>
    names.has(name) || HERMES_NAMES.test(name) || prefixes.some((prefix) => name.startsWith(prefix));

  function isHarmless(name: string, isDisabled: boolean): boolean {
    if (intendedName(name, names) || hasRestrictingWord(name) || /[\s,]|^[-!]/.test(name)) return false;
    if (!isDisabled) return true;

    // The server may be in a file that only some commands are given.
    return /^mcp[-_]/.test(name) && !prefixes.some((prefix) => resembles(name.slice(0, prefix.length), prefix));
  }

  return lists.flatMap(([path, list]) =>
    list.filter((name) => !isKnown(name)).map((name) => ({
      path,
      message: `No toolset, preset or tool is named "${name}". The nearest names are: ${
        nearest(name, names).join(", ")
      }.`,
      harmless: isHarmless(name, path[0] === "agent"),
    }))
  );
}

function listsIn({ toolsets, platform_toolsets, agent }: ToolsetLists): [KeyPath, string[]][] {
  const entries = (section: string, lists: Lists | string[]): [KeyPath, string[]][] =>
    Array.isArray(lists) ? [[[section], lists]] : Object.entries(lists).map(([key, list]) => [[section, key], list]);

  return [
    ...entries("toolsets", toolsets),
    ...entries("platform_toolsets", platform_toolsets),
    ...entries("agent", { disabled_toolsets: agent.disabled_toolsets }),
  ];
}
