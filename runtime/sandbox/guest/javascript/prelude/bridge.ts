/** The names through which a script calls tools. */

import { ToolError } from "./errors.ts";
import { host } from "./natives.ts";
import { EXIT, hasEnded } from "./outcome.ts";
import { cancel, expectReply, newId } from "./requests.ts";
import { decode, encode } from "./wire.ts";

/** The prototype of a call's promise. Reading a field that promises lack means that the script forgot `await`. */
const UNAWAITED = new Proxy(Object.create(Promise.prototype), {
  get(target, key, call) {
    if (key in target || typeof key === "symbol" && key !== Symbol.iterator) return Reflect.get(target, key, call);

    const isField = typeof key === "string" && key !== "toJSON";
    const hint = isField ? `(await tools.name(…)).${key}` : "await tools.name(…)";
    throw new TypeError(`\`await\` is missing: a tool call gives a promise, not its result. Write ${hint}`);
  },
});

/** Calls a tool. The promise gives its result, or rejects with a `ToolError`. */
export function _call_tool(name: string, args?: unknown): Promise<unknown> {
  return Object.setPrototypeOf(startCall(name, args).promise, UNAWAITED);
}

interface StartedCall {
  id: number;
  promise: Promise<unknown>;
  /** Cancels the call, and rejects its promise with the reason. */
  abandon(reason: unknown): void;
  /** Cancels the call, but still takes its answer. Returns false if none will come, as the call was never sent. */
  interrupt(): boolean;
}

export function startCall(name: string, args: unknown): StartedCall {
  if (hasEnded()) return { id: 0, promise: new Promise(() => {}), abandon() {}, interrupt: () => false };

  const id = expectReply((ok, json) => {
    if (ok) return resolve(decode(json));

    const { error } = decode(json) as { error: ToolError };
    fail(error.code, error.message);
  });
  const sendError = send(id, name, args);

  // The rest overlaps with the host's work. The error is created now, so that its stack shows the line of the call.
  const failure = new ToolError("", "failed", name);
  const { promise, resolve, reject } = Promise.withResolvers();
  const fail = (code: string, message: string) => reject(Object.assign(failure, { code, message }));

  if (sendError) {
    cancel(id);
    fail(...sendError);
  }
  return {
    id,
    promise,
    abandon(reason) {
      cancel(id);
      reject(reason);
    },
    interrupt: () => host.cancel(id),
  };
}

/** Calls a tool, and blocks until it has answered. No timer or other call's callback runs in the meantime. */
export function callBlocking(name: string, args: unknown): unknown {
  if (hasEnded()) throw EXIT;

  const id = newId();
  const sendError = send(id, name, args);
  if (sendError) throw new ToolError(sendError[1], sendError[0], name);

  const [ok, answer] = decode(host.waitFor(id)) as [boolean, { error: ToolError }];
  if (!ok) throw new ToolError(answer.error.message, answer.error.code, name);
  return answer;
}

/** Sends a call. Returns an error code and message if it cannot be sent. */
function send(id: number, name: string, args: unknown): [code: string, message: string] | undefined {
  try {
    if (host.call(id, encode({ tool: name, args }).json)) return undefined;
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
