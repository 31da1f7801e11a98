/** Formats errors for a script's author: with the script's own lines, and without our frames. */

const SCRIPT_NAME = "<script>";

const FRAME = /^\s*at (?:([^/].*?) \()?(<script(?: \d+)?>|\/.*?):(\d+)(?::\d+)?\)?$/;
const NODE_GLOBALS = "BroadcastChannel|MessageChannel|navigator|PerformanceObserver|WebAssembly|WebSocket";
const MISSING_GLOBAL = new RegExp(`^ReferenceError: '?(${NODE_GLOBALS})'? is not defined$`);
const IN_NODE = 'A script lacks it. Save the code in a file, and run it with tools.terminal({ cmd: "node FILE" }).';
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
  /** The path of its module, if it is not in a script. */
  file?: string;
  /** Whether its code came from an earlier run of a kept interpreter. */
  isEarlier?: boolean;
}

/** The scripts of a kept interpreter need names of their own, since one can call into another. */
export function scriptName(ordinal: number): string {
  return ordinal === 1 ? SCRIPT_NAME : `<script ${ordinal}>`;
}

/**
 * The frames of scripts and of their `files` in a stack, innermost first. The stack may start with a message, which may
 * quote the stack of another program.
 */
export function scriptFrames(stack: string, current: string, files: Record<string, string> = {}): ScriptFrame[] {
  return stack.split("\n").flatMap((text) => {
    const [, name, script = "", line] = FRAME.exec(text) ?? [];
    if (!line || script.startsWith("/") && !(script in files)) return [];

    const place = script.startsWith("/") ? { file: script } : { isEarlier: script !== current };
    return [{ line: Number(line), name: name?.startsWith("<") ? undefined : name, ...place }];
  });
}

/** `files` has the text of the modules that the frames name. */
export function formatError(
  headline: string,
  frames: ScriptFrame[],
  { code, workspace }: { code: string; workspace: string },
  files: Record<string, string> = {},
): string {
  const distinct = frames.filter(({ line, name, file }, at) =>
    line !== frames[at - 1]?.line || name !== frames[at - 1]?.name || file !== frames[at - 1]?.file
  );
  const kept = distinct.slice(0, MAX_FRAMES);

  const shown = kept.map(({ line, name, file, isEarlier }) => {
    const shortPath = file?.startsWith(`${workspace}/`) ? file.slice(workspace.length + 1) : file;
    const place = `${shortPath ?? (isEarlier ? "<earlier script>" : SCRIPT_NAME)}:${line}`;
    const source = file ? files[file] : isEarlier ? undefined : code;
    const text = source?.split(/\r?\n/)[line - 1]?.trim().slice(0, MAX_LINE_CHARS) ?? "";
    return `    at ${name ? `${name} (${place})` : place}\n      ${text}`.trimEnd();
  });
  if (kept.length < frames.length) shown.push(`    ... ${frames.length - kept.length} more frames`);

  return [headline + (MISSING_GLOBAL.test(headline) ? `. ${IN_NODE}` : ""), ...shown].join("\n");
}
