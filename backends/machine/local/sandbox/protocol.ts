/** The frames between the host and a spawner. A frame's id is that of the shell that it is about. */

import type { Plan } from "./plan.ts";

export const Message = {
  /** To the spawner, first of all: a `Setup`. */
  setup: 1,
  /** From it: the protections that it lacks, as a JSON list. If it cannot confine itself, it exits instead. */
  ready: 2,
  /** To it: a script for bash. */
  spawn: 3,
  /** From it: the shell's process id. */
  spawned: 4,
  /** From it: why the shell did not start. */
  failed: 5,
  /** To it: bytes for the shell's input, or none to end it. */
  input: 6,
  /** From it: those bytes were written; or, with a payload, the input is broken. */
  written: 7,
  /** From it: output, or no bytes at its end. To it: send this many more bytes, or with no payload close the pipe. */
  stdout: 8,
  stderr: 9,
  /** From it: a `Deno.CommandStatus`. */
  exited: 10,
  /** To it: a question. From it, with the same id and only if that is so: no other process is in its sandbox. */
  alone: 11,
  /** To it: as `spawn`, for an outer shell. */
  spawnOuter: 12,
} as const;

/** How much of one output may be on its way to the host, and unread there. */
export const WINDOW_BYTES = 256 * 1024;

export interface Setup {
  /** Absent on macOS, where the spawner is confined before it starts. */
  plan?: Plan;
  /** Use no newer version of Landlock than this. */
  maxLandlock?: number;
  /** Lets it start shells that can see and signal the others, and that the others cannot. It takes a second thread. */
  hasOuterShells?: boolean;
  /** The environment of its shells. */
  env: Record<string, string>;
  /** Shell text, and its `$1`, to run in the sandbox before anything else. */
  firstCommand: [script: string, argument: string];
  /** A hidden file. The spawner checks that a shell can neither read nor write it. */
  canary: string;
}
