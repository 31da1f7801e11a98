import { z } from "zod";
import { terminalConfig } from "../backends/terminal/config.ts";
import type { ConfigLocation } from "../runtime/config/load_config.ts";
import { pluginsConfig } from "../runtime/plugins/config.ts";
import { policyConfig } from "../runtime/policy/config.ts";
import { codeExecutionConfig } from "../runtime/runs/config.ts";
import { sandboxConfig } from "../runtime/sandbox/config.ts";
import { platformsConfig } from "./platforms.ts";

/** All of `config.yaml`. Each section is declared beside the code that reads it. */
export const configSchema = z.strictObject({
  ...platformsConfig.shape,
  ...policyConfig.shape,
  plugins: pluginsConfig,
  code_execution: codeExecutionConfig,
  sandbox: sandboxConfig,
  terminal: terminalConfig,
});

export type Config = z.output<typeof configSchema>;
export type ConfigInput = z.input<typeof configSchema>;

/** Adds an item to a list in the config file, unless it is there already. */
export async function appendToConfig(location: ConfigLocation, key: string[], item: string): Promise<void> {
  const { updateConfigValue } = await import("../runtime/config/set_config_value.ts");
  await updateConfigValue(
    configSchema,
    location,
    key,
    (list) => [...new Set([...Array.isArray(list) ? list : [], item])],
  );
}
