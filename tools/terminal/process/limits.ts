/** The newest output that can be read back. */
export const LOG_BYTES = 200_000;

/** For one run, chat or row; and for all the shared ones together. */
export const MAX_PROCESSES = 64;

/** How long a process that has ended can still be read. */
export const KEEP_SECONDS = 30 * 60;

/** The least time between TERM and KILL. */
export const GRACE_SECONDS = 2;

/** How long a write waits for a process to take its input. */
export const WRITE_SECONDS = 30;
