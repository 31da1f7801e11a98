export const TOOLSETS = [
  "file",
  "terminal",
  "code_execution",
  "web",
  "search",
  "browser",
  "vision",
  "image_gen",
  "tts",
  "moa",
  "skills",
  "todo",
  "memory",
  "session_search",
  "clarify",
  "delegation",
  "cronjob",
  "messaging",
  "homeassistant",
  "spotify",
  "discord",
  "discord_admin",
  "slack",
  "discovery",
  "debugging",
  "rl",
  "kanban",
] as const;

export type ToolsetName = typeof TOOLSETS[number];

export const DEFAULT_PLATFORM = "hermes-cli";
export const BATCH_PLATFORM = "hermes-batch";
/** If the config gives this platform a list, the main API token has no tool beyond it. */
export const API_PLATFORM = "hermes-api_server";

const TELEGRAM = ["web", "search", "terminal", "file", "vision", "skills", "memory", "todo", "messaging"];
const DISCORD = [...TELEGRAM, "discord", "tts"];
const WORKPLACE = ["web", "file", "skills", "memory"];

/** What each entry point enables unless the config says otherwise. */
export const PRESETS: Readonly<Record<string, readonly string[]>> = {
  "hermes-cli": [
    "web",
    "terminal",
    "file",
    "browser",
    "vision",
    "skills",
    "memory",
    "session_search",
    "todo",
    "clarify",
    "code_execution",
    "delegation",
    "cronjob",
  ],
  "hermes-telegram": TELEGRAM,
  "hermes-discord": DISCORD,
  "hermes-slack": [...DISCORD, "slack"],
  "hermes-wecom": WORKPLACE,
  "hermes-feishu": WORKPLACE,
  "hermes-dingtalk": WORKPLACE,
  "hermes-acp": ["file", "terminal", "search_files", "code_execution", "delegation"],
  "hermes-batch": ["file", "terminal", "code_execution"],
};

/** Other names for toolsets that are found in Hermes' config files. */
export const TOOLSET_ALIASES: Readonly<Record<string, readonly ToolsetName[]>> = {
  no_mcp: [],
  send_message: ["messaging"],
  web_tools: ["web"],
  terminal_tools: ["terminal"],
  file_tools: ["file"],
  vision_tools: ["vision"],
  image_tools: ["image_gen"],
  browser_tools: ["browser"],
  skills_tools: ["skills"],
  moa_tools: ["moa"],
  cronjob_tools: ["cronjob"],
  tts_tools: ["tts"],
  rl_tools: ["rl"],
};
