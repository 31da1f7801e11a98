/** Cuts only between words. Secrets are masked later, and half of one would not be recognised. */
export function shorten(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;

  const lastBreak = text.slice(0, maxLength + 1).search(/\s\S*$/);
  return `${text.slice(0, lastBreak + 1)}…`;
}
