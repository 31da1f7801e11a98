/** A mistake in the config file or in the options that a runtime was created with. */
export class ConfigError extends Error {
  override name = "ConfigError";
}
