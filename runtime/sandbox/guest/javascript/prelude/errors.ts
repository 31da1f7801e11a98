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

/** The stack as Node would have it. One that a script wrote itself is left as it is. */
export function stackOf({ name = "Error", message, stack = "" }: Error): string {
  if (!ONLY_FRAMES.test(stack)) return stack;

  const frames = stack.split("\n").filter((line) => line.includes("<script"));
  return [message ? `${name}: ${message}` : name, ...frames].join("\n");
}

/** Rewrites the stack of an error in Node's format, before the script sees the error. */
export function normalizeStack(thrown: unknown): void {
  if (thrown instanceof Error) Reflect.set(thrown, "stack", stackOf(thrown));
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
