/** Recognises an unknown key that was meant to restrict something. Ignoring it would leave that thing allowed. */

import { isRecord } from "../lib/json.ts";
import { intendedName } from "../lib/nearest.ts";
import type { KeyPath } from "./key_path.ts";

/** Matches a dotted path that starts with one of these. `*` stands for a name of the user's choice. */
function under(...paths: string[]): RegExp {
  const sources = paths.map((path) => path.replaceAll(".", "\\.").replaceAll("*", ".+"));
  return new RegExp(`^(${sources.join("|")})(\\.|$)`);
}

const MCP_SERVER = "(mcp_servers|mcpServers).*";

/** Hermes has no further keys in these sections, so any unknown key is a mistake. */
const CLOSED_SECTIONS = under(
  "approval",
  "sandbox",
  "server.tokens",
  "security.website_blocklist",
  "terminal.(local|docker|ssh|singularity|daytona|modal)",
  `${MCP_SERVER}.tools`,
);

/** The settings that must not be misspelt. `terminal.timeout` is no limit, since a call can give its own. */
const RESTRICTIONS = under(
  "(approval|approvals|sandbox|security|server|plugins|toolsets|platform_toolsets|code_execution)",
  "agent.disabled_toolsets",
  "skills.disabled",
  "(agent|delegation|cron).(max|min)_\\w+",
  "terminal.(?!timeout|cwd|tmux)\\w+",
  "memory.\\w+_enabled",
  "browser.(backend|sandbox|allow_private_urls)",
  `${MCP_SERVER}.(enabled|disabled|tools|\\w+Tools)`,
);

/** Where a restriction is likely to be put by mistake, or under a guessed name. The first is the top level. */
const LIKELY_SECTIONS = new RegExp(
  "^(|agent|approvals|browser|code_execution|plugins|security|server|terminal|web|(mcp_servers|mcpServers)\\.[^.]+)$",
);

const RESTRICTING_WORDS = new RegExp(
  "(^|_)(deny|denied|(dis|en)able|disabled|disallowed|block|blocked|(allow|block|deny|black|white)_?list|allowed|" +
    "excluded?|include|forbid(den)?|read_?only|safe|sandbox(ed)?|network|offline|backend|tools|toolsets?|" +
    "confirmation|permissions?)(_|$)|^platform$",
);

/** Keys of Hermes and of desktop clients that have such a word, but ask for no restriction that Talaria lacks. */
const FOREIGN_KEYS = under(
  "known_\\w+_toolsets",
  "tool_gateway_declined_tools",
  "(network|tools).(?!disabled|enabled|exclude|include|deny|allow|block)\\w+",
  "terminal.sandbox_dir",
  "web.\\w+_backend",
  `${MCP_SERVER}.networkTimeout`,
);

const REMOTE_BACKEND = /^(docker|ssh|singularity|daytona|modal)$/;

/** `keysAt` gives the keys that a section does have. */
export function looksLikeRestriction(path: KeyPath, value: unknown, keysAt: (section: KeyPath) => string[]): boolean {
  const section = path.slice(0, -1).map(String);
  if (CLOSED_SECTIONS.test(path.map(String).join("."))) return true;
  if (section[0] === "terminal" && typeof value === "string" && REMOTE_BACKEND.test(value)) return true;

  const isEmpty = isRecord(value) && Object.keys(value).length === 0;

  // "sandbox.memory_mb: 64" on one line is a single key to YAML.
  return leavesOf(String(path.at(-1)).split("."), value).some((keys) => {
    if (FOREIGN_KEYS.test([...section, ...keys].join("."))) return false;

    if (section[0] === "terminal" && keys.some(hasRestrictingWord)) return true;

    const isMisspelt = intendedName(keys[0]!, keysAt(section)) !== undefined;
    if (!isMisspelt) return !isEmpty && LIKELY_SECTIONS.test(section.join(".")) && hasRestrictingWord(keys[0]!);

    const meant = keys.reduce((above, key) => [...above, intendedName(key, keysAt(above)) ?? key], section);
    return RESTRICTIONS.test(meant.join("."));
  });
}

/** Whether a name, in any style of spelling, has a word such as "disabled". */
export function hasRestrictingWord(name: string): boolean {
  return RESTRICTING_WORDS.test(name.replace(/(?<=[a-z])(?=[A-Z])|[-\s]/g, "_").toLowerCase());
}

/** The path of each value below `keys`. */
function leavesOf(keys: string[], value: unknown): string[][] {
  const entries = isRecord(value) ? Object.entries(value) : [];
  return entries.length === 0 ? [keys] : entries.flatMap(([key, item]) => leavesOf([...keys, key], item));
}
