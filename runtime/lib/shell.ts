/** Quotes text as a single shell word. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/**
 * Like `quote`, but leaves plain words bare. Use it for commands that people read or that rules are matched against.
 */
export function quoteIfNeeded(text: string): string {
  return /^[\w@%+=:,./*-]+$/.test(text) ? text : quote(text);
}

/** Strips comment lines and indentation from one of our `.sh` files before it is sent to a shell. */
export function withoutComments(source: string): string {
  return source.replace(/^\s*(#.*\n)?/gm, "");
}
