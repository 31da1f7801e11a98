import { z } from "zod";
import { agentConfig } from "../../runtime/apps/agent/config.ts";
import { ConfigError } from "../../runtime/config/config_error.ts";
import { formatKeyPath } from "../../runtime/config/key_path.ts";
import { nearest } from "../../runtime/lib/nearest.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import { Registry } from "../../runtime/tool/registry.ts";
import type { EnabledTools } from "../../runtime/tool/scope.ts";
import { BATCH_PLATFORM, DEFAULT_PLATFORM, PRESETS, TOOLSET_ALIASES, TOOLSETS } from "../presets.ts";
import { problemWithPlatform, type ToolsetLists, unknownToolsets } from "./toolset_names.ts";

const names = z.array(z.string());

/** Platforms that have no preset of their own. */
const LIKE_THE_DEFAULT = /^hermes-(cron|api_server)$/;

function namesByPlatform(prefix: "" | "hermes-") {
  return z.record(z.string(), names).superRefine((lists, context) => {
    for (const key of Object.keys(lists)) {
      const message = problemWithPlatform(key, prefix);
      if (message) context.addIssue({ code: "custom", path: [key], message });
    }
  });
}

/** The top-level config keys that choose toolsets. */
export const platformsConfig = z.object({
  toolsets: z.union([namesByPlatform("hermes-"), names]).default({})
    .describe("The toolsets of each platform preset. A plain list is that of hermes-cli."),
  platform_toolsets: namesByPlatform("").default({})
    .describe('Hermes\' spelling of toolsets, with platforms named without "hermes-".'),
  agent: z.strictObject({
    ...agentConfig.shape,
    disabled_toolsets: names.default([]).describe("Toolsets and tools to leave out on every platform."),
  }).prefault({}),
});

type PlatformsConfig = z.output<typeof platformsConfig>;

export interface ToolChoice {
  platform?: string;
  /** Replaces the platform's list. */
  toolsets?: readonly string[];
  /** Enabled beside the list. */
  extra?: readonly string[];
  /** The toolsets of plugins. The default preset has them; any other list must name them. */
  plugins?: readonly string[];
}

/** Turns the choice of a platform, or of toolsets, into tools. */
export class ToolsetResolver {
  /** Knows every toolset's name from the start, so that a list may name one that has no tools. */
  readonly registry: Registry;
  readonly #lists: ReadonlyMap<string, readonly string[]>;
  readonly #disabled: readonly string[];
  readonly #config: ToolsetLists;
  readonly #notify: Notify;

  constructor(config: PlatformsConfig & ToolsetLists, notify: Notify) {
    const lists = platformLists(config);
    this.#lists = new Map(Object.entries(lists));
    this.#disabled = config.agent.disabled_toolsets;
    this.#config = config;
    this.#notify = notify;

    this.registry = new Registry({ ...TOOLSET_ALIASES, ...lists });
    for (const toolset of TOOLSETS) this.registry.add(toolset, []);
  }

  /** Checks the names in the config's lists, once every tool is registered. */
  checkConfig(plugins: readonly string[]): void {
    const { tools, toolsets } = this.registry;
    const unknown = unknownToolsets(this.#config, [...tools.keys(), ...toolsets.keys(), ...plugins])
      .map(({ path, message, harmless }) => ({
        harmless,
        message: `In the config: ${formatKeyPath(path)}: ${message}`,
      }));

    const errors = unknown.filter(({ harmless }) => !harmless);
    if (errors.length > 0) throw new ConfigError(errors.map(({ message }) => message).join("\n"));
    for (const { message } of unknown) this.#notify({ level: "warning", message });
  }

  /** Throws a `ConfigError` for an unknown name from the caller. */
  select({ platform = DEFAULT_PLATFORM, toolsets, extra, plugins = [] }: ToolChoice): EnabledTools {
    const list = this.#lists.get(platform);
    if (!list) {
      const known = nearest(platform, this.#lists.keys()).join(", ");
      throw new ConfigError(`No platform is named "${platform}". The nearest names are: ${known}.`);
    }

    const [problem] = toolsets?.flatMap((name) => this.registry.problemWithName(name) ?? []) ?? [];
    if (problem) throw new ConfigError(problem);

    const own = list === PRESETS[DEFAULT_PLATFORM] ? [...list, ...plugins] : list;
    const isSilentOnMcp = !toolsets && platform !== BATCH_PLATFORM && !own.some((name) => this.#isAboutMcp(name));
    if (!isSilentOnMcp) return this.registry.select(toolsets ?? own, { extra, except: this.#disabled });

    // MCP goes in `extra`, so that a list of only `safe` still means every safe tool.
    return this.registry.select(own, {
      extra: [...extra ?? [], ...this.registry.select(["mcp"]).named],
      except: this.#disabled,
    });
  }

  /** The tools that a stored list still selects. A name that no longer exists is not an error. */
  permitted(toolsets: readonly string[]): EnabledTools {
    return this.registry.select(toolsets, { except: this.#disabled });
  }

  /** A platform has every MCP server, unless its list chooses among them, or says `no_mcp`. */
  #isAboutMcp(name: string): boolean {
    if (name === "no_mcp") return true;

    // A server that is turned off is not registered.
    const { mcp_servers, mcpServers } = this.#config;
    if (Object.hasOwn({ ...mcpServers, ...mcp_servers }, name) && this.registry.problemWithName(name)) return true;

    return this.registry.select([name]).named.values().some((member) => /^mcp[-_]/.test(member));
  }
}

/** The toolset list of every platform: the built-in presets, with the config's lists in their place. */
export function platformLists(config: PlatformsConfig): Record<string, readonly string[]> {
  const hermesLists = Object.entries(config.platform_toolsets).map(([name, list]) => [`hermes-${name}`, list] as const);
  const configured = Array.isArray(config.toolsets)
    ? [[DEFAULT_PLATFORM, config.toolsets] as const, ...hermesLists]
    : [...hermesLists, ...Object.entries(config.toolsets)];

  // A list that names its own platform, as in `hermes-cli: [hermes-cli, tts]`, builds on the built-in preset.
  const expanded = configured.map(([platform, list]) => {
    const preset = PRESETS[LIKE_THE_DEFAULT.test(platform) ? DEFAULT_PLATFORM : platform] ?? [];
    const isOwnName = (name: string) => name === platform || name === platform.replaceAll("_", "-");
    return [platform, list.flatMap((name) => isOwnName(name) ? preset : [name])] as const;
  });
  return { ...PRESETS, ...Object.fromEntries(expanded) };
}
