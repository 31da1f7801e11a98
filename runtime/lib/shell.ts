/** One word of shell text that stands for exactly this text. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** A `.sh` file of ours, as it is sent. */
export function withoutComments(source: string): string {
  return source.replace(/^\s*(#.*\n)?/gm, "");
}
