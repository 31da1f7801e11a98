/** The names through which a script calls tools. */

import { host } from "./natives.ts";
import { cancel, expectReply } from "./requests.ts";
import { decode, encode } from "./wire.ts";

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

/** Failures that the script has not looked at. One that is still here at the end fails the run, as it would in Node. */
export const ignoredFailures: Map<ToolCall, ToolError> = new Map();

/** `await` reaches a subclass of Promise through its `then`, so this one knows whether anything waited for it. */
class ToolCall extends Promise<unknown> {
  observed = false;

  static override get [Symbol.species]() {
    return Promise;
  }

  override then<A, B>(
    onResult?: ((value: unknown) => A | PromiseLike<A>) | null,
    onFailure?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.observed = true;
    ignoredFailures.delete(this);
    return super.then(onResult, onFailure);
  }
}

/** Calls a tool. The promise gives its result, or rejects with a `ToolError`. */
export function _call_tool(name: string, args?: unknown): Promise<unknown> {
  // Made now, so that its stack shows the line of the call.
  const failure = new ToolError("", "failed", name);
  const { promise, resolve, reject } = ToolCall.withResolvers();
  const call = promise as ToolCall;

  function fail(code: string, message: string): void {
    reject(Object.assign(failure, { code, message }));
    if (!call.observed) ignoredFailures.set(call, failure);
  }

  const id = expectReply((ok, json) => {
    if (ok) return resolve(decode(json));

    const { error } = decode(json) as { error: ToolError };
    fail(error.code, error.message);
  });

  const refusal = send(id, name, args);
  if (refusal) {
    cancel(id);
    fail(...refusal);
  }
  return call;
}

/** Sends a call, or says why it cannot be sent. */
function send(id: number, name: string, args: unknown): [code: string, message: string] | undefined {
  try {
    if (host.call(id, encode({ tool: name, args }))) return undefined;
    return ["limit_exceeded", "The call is larger than 64 MiB. Handle the data in smaller parts."];
  } catch (error) {
    const code = error instanceof TypeError ? "invalid_arguments" : "limit_exceeded";
    return [code, `The arguments of ${name} cannot be sent: ${(error as Error).message}.`];
  }
}

/** Every tool as a function: `tools.read_file({ path })`. `then` is left out, or awaiting `tools` would call it. */
export const tools: object = new Proxy({}, {
  get(_target, name) {
    if (typeof name === "symbol" || name === "then" || name === "toJSON") return undefined;
    return (args?: unknown) => _call_tool(name, args);
  },
});
