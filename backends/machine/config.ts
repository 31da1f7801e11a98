import { z } from "zod";
import { MAX_TIMER_MS, MIB } from "../../runtime/lib/limits.ts";
import { BACKENDS } from "../../runtime/tool/machine_info.ts";
import { daytonaConfig } from "./daytona/config.ts";
import { dockerConfig } from "./docker/config.ts";
import { hermesKeys, withHermesKeys } from "./hermes_keys.ts";
import { modalConfig } from "./modal/config.ts";
import { variableName } from "./shared_settings.ts";
import { singularityConfig } from "./singularity/config.ts";
import { sshConfig } from "./ssh/config.ts";

/** Seconds that a command may be given. */
export const commandTimeout = z.number().positive().max(Math.floor(MAX_TIMER_MS / 1000));

/** A command, or its folder. */
export const shellText = z.string().refine((text) => !text.includes("\0"), "A shell cannot take a NUL character here");

const providerSections = z.object({
  docker: dockerConfig,
  ssh: sshConfig,
  singularity: singularityConfig,
  daytona: daytonaConfig,
  modal: modalConfig,
});

export const terminalConfig = z.strictObject({
  backend: z.enum(BACKENDS).default("local").describe("Where commands run, and where the file tools work."),
  timeout: commandTimeout.default(180)
    .describe("Seconds that a command may run, unless the call gives its own timeout."),
  max_output_bytes: z.int().min(256).max(4 * MIB).default(MIB)
    .describe("Bytes kept of each of stdout and stderr. Past this, the middle is dropped."),
  env_passthrough: z.array(variableName).default([])
    .describe("Names of variables, from the environment or .env, that commands get beside the harmless ones."),
  cwd: z.string().default(".")
    .describe("The workspace on a remote backend. The local backend ignores it."),
  tmux: z.union([z.boolean(), z.string()]).default(false)
    .describe("Show commands and processes in a tmux session: true, or the session's name."),
  ...providerSections.shape,
  ...hermesKeys.shape,
}).transform((terminal) => ({ ...terminal, ...withHermesKeys(terminal, terminal) })).prefault({});

export type ProviderSections = z.output<typeof providerSections>;
export type TerminalConfig = z.output<typeof terminalConfig>;
