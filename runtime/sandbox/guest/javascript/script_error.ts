/** Formats errors for a script's author: with the script's own lines, and without our frames. */

const SCRIPT_NAME = "<script>";

const FRAME = /^\s*at (?:(.+) \()?(<script(?: \d+)?>):(\d+)/;
const MAX_FRAMES = 20;
const MAX_LINE_CHARS = 200;

export class ScriptSyntaxError extends Error {
  readonly line: number;

  constructor(message: string, line: number) {
    super(message);
    this.line = line;
  }
}

export interface ScriptFrame {
  line: number;
  name?: string;
  /** Whether its code came from an earlier run of a kept interpreter. */
  isEarlier?: boolean;
}

/** The scripts of a kept interpreter need names of their own, since one can call into another. */
export function scriptName(ordinal: number): string {
  return ordinal === 1 ? SCRIPT_NAME : `<script ${ordinal}>`;
}

/** The script's frames in a QuickJS stack, innermost first. */
export function scriptFrames(stack: string, current: string): ScriptFrame[] {
  return stack.split("\n").flatMap((text) => {
    const [, name, script, line] = FRAME.exec(text) ?? [];
    if (!line) return [];

    return [{ line: Number(line), name: name?.startsWith("<") ? undefined : name, isEarlier: script !== current }];
  });
}

export function formatError(headline: string, frames: ScriptFrame[], code: string): string {
  const lines = code.split(/\r?\n/);

  const distinct = frames.filter(({ line, name }, at) =>
    line !== frames[at - 1]?.line || name !== frames[at - 1]?.name
  );
  const kept = distinct.slice(0, MAX_FRAMES);

  const shown = kept.map(({ line, name, isEarlier }) => {
    const place = `${isEarlier ? "<earlier script>" : SCRIPT_NAME}:${line}`;
    const text = isEarlier ? "" : lines[line - 1]?.trim().slice(0, MAX_LINE_CHARS) ?? "";
    return `    at ${name ? `${name} (${place})` : place}\n      ${text}`.trimEnd();
  });
  if (kept.length < frames.length) shown.push(`    ... ${frames.length - kept.length} more frames`);

  return [headline, ...shown].join("\n");
}
