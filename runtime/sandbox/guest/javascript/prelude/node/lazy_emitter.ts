/** `process` and its streams are event emitters, but `events` is compiled only once a script uses them as such. */

import { load } from "../natives.ts";

type Name = "process" | "stdout" | "stderr";
type Methods = Record<string, (...args: unknown[]) => unknown>;

const METHODS = [
  "on once off addListener prependListener prependOnceListener removeListener removeAllListeners",
  "emit listeners rawListeners listenerCount eventNames setMaxListeners getMaxListeners",
].join(" ").split(" ");

const inUse = new Map<Name, Methods>();

export function asEmitter<Target extends object>(name: Name, target: Target): Target {
  const methods = METHODS.map((method) => [method, (...args: unknown[]) => {
    inUse.set(name, target as Methods);
    return load<{ exports: { prototype: Methods } }>("modules/events.ts").exports.prototype[method]!.apply(
      target,
      args,
    );
  }]);
  return Object.setPrototypeOf(target, Object.fromEntries(methods));
}

/** Returns whether the event had a listener. */
export function emit(name: Name, event: string, ...args: unknown[]): boolean {
  return inUse.get(name)?.emit?.(event, ...args) === true;
}

export function removeListeners(): void {
  for (const emitter of inUse.values()) emitter.removeAllListeners!();
}
