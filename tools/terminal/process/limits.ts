/** How much of a process's newest output can be read back. */
export const LOG_BYTES = 200_000;

/** The limit for one run, chat or batch row. All shared processes together have the same limit. */
export const MAX_PROCESSES = 64;

/** How long a process that has ended can still be read. */
export const KEEP_SECONDS = 30 * 60;

/** The least time between TERM and KILL. */
export const GRACE_SECONDS = 2;

/** How long a write waits for a process to take its input. */
export const WRITE_SECONDS = 30;
