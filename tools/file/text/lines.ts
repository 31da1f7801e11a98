/** Whether lines end in a bare carriage return, as on the classic Mac OS. In other text, that character is data. */
export function endsLinesWithCr(text: string): boolean {
  return !text.includes("\n") && text.includes("\r");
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
