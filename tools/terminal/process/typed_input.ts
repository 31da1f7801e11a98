import type { ProcessRecord } from "./process_record.ts";

/** To the policy, input with a NUL is text that cannot be known. */
const UNKNOWN = "\0";

const MAX_UNFINISHED = 16_384;

/** On a terminal, keys such as backspace and the arrows make a line other than it reads. ^C and ^D do not. */
// deno-lint-ignore no-control-regex
const EDITING_KEYS = /[\x01\x02\x05-\x09\x0b\x0c\x0e-\x1f\x7f]/;

export interface TypedInput {
  /** What the policy is to judge: the new text, after the part of its line that went before. */
  judged: string;
  /** What to store for the next write. */
  unfinished: string;
}

/** A command must be judged whole, however many writes it is typed in. */
export function typedInput({ unfinished, pty }: ProcessRecord, data: string): TypedInput {
  const typed = (unfinished ? String(JSON.parse(unfinished)) : "") + (pty ? data.replaceAll("\r", "\n") : data);
  const judged = pty && EDITING_KEYS.test(typed) ? UNKNOWN + typed : typed;

  const line = typed.slice(endOfLastLine(typed));
  if (line === "") return { judged, unfinished: "" };
  return { judged, unfinished: JSON.stringify(line.length > MAX_UNFINISHED ? UNKNOWN : line) };
}

/** A line that ends with a backslash or an operator goes on in the next. */
function endOfLastLine(text: string): number {
  let end = text.lastIndexOf("\n");

  while (end > 0 && /(\\|\|\s*|&&\s*)$/.test(text.slice(Math.max(0, end - 64), end))) {
    end = text.lastIndexOf("\n", end - 1);
  }
  return end + 1;
}
