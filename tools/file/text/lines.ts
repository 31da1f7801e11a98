/** Whether lines end in a bare carriage return, as on the classic Mac OS. In other text, that character is data. */
export function endsLinesWithCr(text: string): boolean {
  return !text.includes("\n") && text.includes("\r");
}

/** Split into lines, a text with more than this would take gigabytes of the host's memory. */
export const MAX_SPLIT_LINES = 2_000_000;

export function hasTooManyLines(text: string): boolean {
  const lineEnd = endsLinesWithCr(text) ? "\r" : "\n";

  let count = 0;
  for (let at = text.indexOf(lineEnd); at !== -1; at = text.indexOf(lineEnd, at + 1)) {
    if (++count > MAX_SPLIT_LINES) return true;
  }
  return false;
}

/** Each line keeps its end, so joining them gives the text back. */
export function splitLines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

export function endOf(line: string): string {
  if (line.endsWith("\r\n")) return "\r\n";
  return line.endsWith("\n") ? "\n" : "";
}

export function withoutEnd(line: string): string {
  return line.slice(0, line.length - endOf(line).length);
}

export function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}
