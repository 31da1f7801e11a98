import { pipesOf } from "../../file_protocol.ts";

/** What a process that runs scripts is started with. It gets this as JSON, in its only argument. */
export interface GuestOptions {
  /** The files and folders that it loads. */
  assets: string[];
  /** The path, without an ending, of its pipes to the file process and, for a template, of the host's socket. */
  channel: string;
  /**
   * Only a template has these scripts. It runs them so that V8 compiles the interpreter's busiest functions once, and
   * not in every child. The first runs before any fork, so it is short.
   */
  warmUp?: string[];
  /** Python modules to import before any script. The archives of their wheels come last in `assets`. */
  preload?: string[];
}

export function guestOptions(): GuestOptions {
  return JSON.parse(Deno.args[0]!);
}

/** The paths that the process may use while it boots. */
export function pathsOf({ assets, channel, warmUp = [] }: GuestOptions): { read: string[]; write: string[] } {
  const pipes = Object.values(pipesOf(channel));
  return { read: [...assets, ...pipes, ...warmUp], write: pipes };
}

export function socketOf(channel: string): string {
  return `${channel}.socket`;
}

/** A sandbox exits with this status if a file that it loads from is damaged. */
export const DAMAGED_STATUS = 75;

/** A template exits with this status if it cannot fork and confine a child on this machine. */
export const CANNOT_FORK_STATUS = 76;
