/** `RegExp.$1` and the like. Recording matches slows all regular expressions down, so it starts only when needed. */

import { define } from "./built_ins.ts";

type Read = (match: RegExpExecArray) => string | undefined;

const READERS: Record<string, Read> = {
  "$_ input": (match) => match.input,
  "$& lastMatch": (match) => match[0],
  "$+ lastParen": (match) => match.slice(1).at(-1),
  "$` leftContext": (match) => match.input.slice(0, match.index),
  "$' rightContext": (match) => match.input.slice(match.index + match[0].length),
};
for (let group = 1; group <= 9; group++) READERS[`$${group}`] = (match) => match[group];

let isRecording = false;
let last: RegExpExecArray | undefined;

/** Call it before running code that `READS_LAST_MATCH` matches. */
export function recordMatches(): void {
  if (isRecording) return;
  isRecording = true;

  // The other methods of strings and regular expressions call this one.
  const { exec } = RegExp.prototype;
  define(RegExp.prototype, {
    exec(text: string) {
      const match = exec.call(this, text);
      if (match) last = Object.assign(match.slice(), { index: match.index, input: match.input }) as RegExpExecArray;
      return match;
    },
  });
}

for (const [names, read] of Object.entries(READERS)) {
  for (const name of names.split(" ")) {
    Object.defineProperty(RegExp, name, {
      configurable: true,
      get() {
        if (isRecording) return (last && read(last)) ?? "";
        throw new TypeError(
          `RegExp.${name} is not available here. Use the match itself, as regex.exec(text) gives it.`,
        );
      },
    });
  }
}
