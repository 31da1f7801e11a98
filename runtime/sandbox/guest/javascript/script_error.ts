/** Errors as a script's author needs to read them: with the script's own lines, and no frame of ours. */

export const SCRIPT_NAME = "<script>";

const FRAME = /^\s*at (?:(.+) \()?<script>:(\d+)/;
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
}

/** The script's frames in a QuickJS stack, innermost first. */
export function scriptFrames(stack: string, originalLine: (line: number) => number): ScriptFrame[] {
  return stack.split("\n").flatMap((text) => {
    const [, name, line] = FRAME.exec(text) ?? [];
    return line ? [{ line: originalLine(Number(line)), name: name?.startsWith("<") ? undefined : name }] : [];
  });
}

export function formatError(headline: string, frames: ScriptFrame[], code: string): string {
  const lines = code.split(/\r?\n/);

  const distinct = frames.filter(({ line, name }, at) =>
    line !== frames[at - 1]?.line || name !== frames[at - 1]?.name
  );
  const kept = distinct.slice(0, MAX_FRAMES);

  const shown = kept.map(({ line, name }) => {
    const place = name ? `${name} (${SCRIPT_NAME}:${line})` : `${SCRIPT_NAME}:${line}`;
    return `    at ${place}\n      ${lines[line - 1]?.trim().slice(0, MAX_LINE_CHARS) ?? ""}`.trimEnd();
  });
  if (kept.length < frames.length) shown.push(`    ... ${frames.length - kept.length} more frames`);

  return [headline, ...shown].join("\n");
}
