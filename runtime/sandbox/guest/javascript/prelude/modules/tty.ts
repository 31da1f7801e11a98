/** A script's streams are never a terminal. */
export const exports = { isatty: () => false };
