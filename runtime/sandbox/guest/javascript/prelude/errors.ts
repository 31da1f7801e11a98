/** A failed tool call. `code` gives the kind of failure, and `tool` the name that was called. */
export class ToolError extends Error {
  code: string;
  tool: string | undefined;

  constructor(message?: string, code = "failed", tool?: string) {
    super(message);
    this.code = code;
    this.tool = tool;
  }
}
Object.defineProperty(ToolError.prototype, "name", { value: "ToolError", writable: true, configurable: true });

/** QuickJS's `error.stack` has only frames, including ours. Node's starts with the error's name and message. */
const ONLY_FRAMES = /^( {4}at .*\n)*$/;

/** The frames of the script and of the files that it has loaded. */
const OWN_FRAME = /<script|^ {4}at (.* \()?\//;

/** The text of each file that has been loaded as a module, by its real path. */
export const sources: Map<string, string> = new Map();

/** The stack as Node would have it. One that a script wrote itself is left as it is. */
export function stackOf({ name = "Error", message, stack = "" }: Error): string {
  if (!ONLY_FRAMES.test(stack)) return stack;

  const frames = stack.split("\n").filter((line) => OWN_FRAME.test(line));
  return [message ? `${name}: ${message}` : name, ...frames].join("\n");
}

/** Gives an error the stack, and a stack overflow the class, that it has in Node, before the script sees it. */
export function normalizeStack(thrown: unknown): void {
  if (!(thrown instanceof Error)) return;

  if (thrown.message === "stack overflow" && thrown.name === "InternalError") {
    Object.setPrototypeOf(thrown, RangeError.prototype).message = "Maximum call stack size exceeded";
  }
  Reflect.set(thrown, "stack", stackOf(thrown));
}

/** Adds a frame for a line of a file that is not running, such as that of an `import`. It comes before the script's. */
export function blame(thrown: unknown, path: string, line: number): unknown {
  if (!(thrown instanceof Error)) return thrown;

  const frames = String(stackOf(thrown)).split("\n");
  const script = frames.findIndex((frame) => /^ {4}at .*<script/.test(frame));
  Reflect.set(
    thrown,
    "stack",
    frames.toSpliced(script < 0 ? frames.length : script, 0, `    at ${path}:${line}:1`).join("\n"),
  );
  return thrown;
}

const CODES: Record<string, number> = {
  InvalidCharacterError: 5,
  NotSupportedError: 9,
  TypeMismatchError: 17,
  AbortError: 20,
  QuotaExceededError: 22,
  TimeoutError: 23,
  DataCloneError: 25,
};

export class DOMException extends Error {
  constructor(message = "", name = "Error") {
    super(message);
    Object.defineProperty(this, "name", { value: name, writable: true, configurable: true });
  }

  get code(): number {
    return CODES[this.name] ?? 0;
  }
}
