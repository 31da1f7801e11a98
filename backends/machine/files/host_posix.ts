/** The files of a remote machine, as the file process reaches them: by asking the host, which has the connection. */

import { ToolError } from "../../../runtime/lib/errors.ts";
import { type Posix, PosixError } from "./posix.ts";
import type { HostAnswer, HostQuestion } from "./run_protocol.ts";

/** A call to the host was given up, as the run is stopping. Its operation counts as not made. */
export class CancelledError extends Error {}

/** In the file process. `ask` gives an answer's value, or throws. */
export function posixThroughHost(names: readonly string[], ask: (question: HostQuestion) => Promise<unknown>): Posix {
  const call = (name: string, ...args: unknown[]) => ask({ posix: name as keyof Posix, args });

  return {
    ...Object.fromEntries(names.map((name) => [name, call.bind(null, name)])) as unknown as Posix,
    read: async (...args) => Uint8Array.fromBase64(await call("read", ...args) as string),
    write: async (fd, position, bytes) => await call("write", fd, position, bytes.toBase64()) as number,
  };
}

/** In the host. */
export async function callPosix(posix: Posix, name: keyof Posix, args: unknown[]): Promise<unknown> {
  if (name === "write") return await posix.write(Number(args[0]), Number(args[1]), Uint8Array.fromBase64(`${args[2]}`));

  const value = await Reflect.apply(posix[name], posix, args);
  return value instanceof Uint8Array ? value.toBase64() : value;
}

export function answerOf(error: unknown): HostAnswer {
  if (error instanceof PosixError) return { errno: error.code, reason: error.reason };
  if (error instanceof CancelledError) return { isCancelled: true };

  const { code, message } = ToolError.from(error);
  return { refusal: { code, message } };
}

export function valueOf(answer: HostAnswer): unknown {
  if ("errno" in answer) throw new PosixError(answer.errno, answer.reason);
  if ("refusal" in answer) throw new ToolError(answer.refusal.code, answer.refusal.message);
  if ("isCancelled" in answer) throw new CancelledError();
  return answer.value;
}
