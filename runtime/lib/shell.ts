/** One word of shell text that stands for exactly this text. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** The same, without quotes where the shell needs none. For commands that people read, and that rules are matched with. */
export function quoteIfNeeded(text: string): string {
  return /^[\w@%+=:,./*-]+$/.test(text) ? text : quote(text);
}

/** A `.sh` file of ours, as it is sent. */
export function withoutComments(source: string): string {
  return source.replace(/^\s*(#.*\n)?/gm, "");
}
