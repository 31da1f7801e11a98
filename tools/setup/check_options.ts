import { ConfigError } from "../../runtime/config/config_error.ts";
import { hasRestrictingWord } from "../../runtime/config/restrictions.ts";
import { intendedName } from "../../runtime/lib/nearest.ts";
import { configSchema } from "../config_schema.ts";

const RESTRICTING_OPTIONS = ["toolsets", "tools", "platform", "workspace", "config", "configFile", "home", "approve"];

/** Not every caller checks types, and a misspelt `toolsets` would leave the default tools enabled. */
export function checkOptionNames(options: object): void {
  for (const name of Object.keys(options).filter((name) => !RESTRICTING_OPTIONS.includes(name))) {
    const meant = Object.hasOwn(configSchema.shape, name) ? undefined : intendedName(name, RESTRICTING_OPTIONS);
    if (meant) throw new ConfigError(`There is no option "${name}". Did you mean ${meant}?`);

    if (Object.hasOwn(configSchema.shape, name) || hasRestrictingWord(name)) {
      throw new ConfigError(`There is no option "${name}". Settings go in the config option.`);
    }
  }
}
