import { join, resolve } from "node:path";
import { resolveLinks } from "../../backends/machine/files/real_path.ts";
import { ConfigError } from "../../runtime/config/config_error.ts";
import { resolveHome, resolveWorkspace } from "../../runtime/config/folders.ts";
import { loadConfig } from "../../runtime/config/load_config.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { Secrets } from "../../runtime/lib/secrets.ts";
import type { ProtectedPaths } from "../../runtime/policy/path_policy.ts";
import { timeZoneVariable } from "../../runtime/runs/time_zone.ts";
import {
  appendToConfig,
  type Config,
  configSchema,
  secretsOf,
  type SettingsOptions,
  withServersOf,
} from "../config_schema.ts";

/** All that a runtime reads before it starts anything. */
export interface Settings {
  config: Config;
  /** The host's environment, with the secrets of `.env`. */
  env: Environment;
  secrets: Secrets;
  home: string;
  userHome: string;
  workspace: string;
  cacheDir: string;
  serversFile: string;
  protectedPaths: ProtectedPaths;
  notify: Notify;
  /** Adds an item to a list in the config file. */
  append(key: string[], item: string): Promise<void>;
}

/** Throws a `ConfigError` for a mistake, and gives warnings to `notify`. */
export async function loadSettings(options: SettingsOptions, notify: Notify): Promise<Settings> {
  const home = resolveHome(options.home);
  const location = { home, file: options.configFile };
  const workspace = await resolveWorkspace(options.workspace ?? ".");

  const ours = await loadConfig(configSchema, { ...location, overrides: options.config });
  const serversFile = resolve(options.serversFile ?? ours.file);
  const loaded = serversFile === ours.file ? ours : await withServersOf({ home, file: serversFile }, ours);
  for (const message of loaded.warnings) notify({ level: "warning", message });

  const { config } = loaded;
  const env: Environment = config.timezone ? { ...loaded.env, TZ: timeZoneVariable(config.timezone) } : loaded.env;
  if (env.TERMINAL_ENV && env.TERMINAL_ENV !== config.terminal.backend) {
    const message =
      `Hermes' TERMINAL_ENV is not read, so commands would run on the ${config.terminal.backend} backend. ` +
      "Set terminal.backend, or remove the variable.";
    if (config.terminal.backend === "local") throw new ConfigError(message);
    notify({ level: "warning", message });
  }

  const cacheDir = resolveLinks(resolve(config.sandbox.cache_dir ?? join(home, "cache")));
  const userHome = env.HOME ?? "/";
  const alsoPrivate = [...new Set([loaded.file, serversFile]), cacheDir];

  return {
    config,
    env,
    secrets: secretsOf(loaded),
    home,
    userHome,
    workspace,
    cacheDir,
    serversFile,
    protectedPaths: { home, alsoPrivate, userHome, temporaryFolder: env.TMPDIR, realPath: resolveLinks },
    notify,
    append: (key, item) => appendToConfig(location, key, item),
  };
}
