import { z } from "zod";
import { MAX_TIMER_MS, MIB } from "../../runtime/limits.ts";

/** Seconds that a command may be given. */
export const commandTimeout = z.number().positive().max(Math.floor(MAX_TIMER_MS / 1000));

const variableName = z.string().regex(/^[A-Za-z_]\w*$/, "Expected the name of a variable, such as GITHUB_TOKEN");

export const terminalConfig = z.strictObject({
  backend: z.enum(["local", "docker", "ssh", "singularity", "daytona", "modal"]).default("local")
    .describe("Where commands run."),
  timeout: commandTimeout.default(180)
    .describe("Seconds that a command may run, unless the call gives its own timeout."),
  max_output_bytes: z.int().min(256).max(4 * MIB).default(MIB)
    .describe("Bytes kept of each of stdout and stderr. Past this, the middle is dropped."),
  env_passthrough: z.array(variableName).default([])
    .describe("Names of variables, from the environment or .env, that commands get beside the harmless ones."),
  cwd: z.string().default(".")
    .describe("The workspace on a remote backend. The local backend ignores it."),
}).prefault({});

export type TerminalConfig = z.output<typeof terminalConfig>;
