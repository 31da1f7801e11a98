import { host, util } from "./natives.ts";
import { quote } from "./wire.ts";

const INSPECT = Symbol.for("nodejs.util.inspect.custom");

const toStdout = (...values: unknown[]) => void host.stdout(quote(`${util.format(...values)}\n`));
const toStderr = (...values: unknown[]) => void host.stderr(quote(`${util.format(...values)}\n`));

export const console = { log: toStdout, info: toStdout, debug: toStdout, warn: toStderr, error: toStderr };

// Node's formatter prints an error's stack, which in QuickJS lacks the name and the message, and holds our frames.
Object.defineProperty(Error.prototype, INSPECT, {
  configurable: true,
  writable: true,
  value(this: Error) {
    const frames = String(this.stack).split("\n").filter((line) => /^ {4}at .*<script>/.test(line));

    return Object.create(Object.getPrototypeOf(this), {
      ...Object.getOwnPropertyDescriptors(this),
      stack: { value: [String(this), ...frames].join("\n") },
      [INSPECT]: { value: undefined },
    });
  },
});
