import { z } from "zod";
import { terminalConfig } from "../backends/terminal/config.ts";
import { codeExecutionConfig } from "../runtime/runs/config.ts";
import { sandboxConfig } from "../runtime/sandbox/config.ts";
import { platformsConfig } from "./platforms.ts";

/** All of `config.yaml`. Each section is declared beside the code that reads it. */
export const configSchema = z.strictObject({
  ...platformsConfig.shape,
  code_execution: codeExecutionConfig,
  sandbox: sandboxConfig,
  terminal: terminalConfig,
});

export type Config = z.output<typeof configSchema>;
export type ConfigInput = z.input<typeof configSchema>;
