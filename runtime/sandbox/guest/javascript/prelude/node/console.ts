import { stackOf } from "../errors.ts";
import { host, util } from "../natives.ts";
import { hasEnded } from "../outcome.ts";
import { performance } from "../web/performance.ts";
import { quote } from "../wire.ts";
import { drawTable } from "./console_table.ts";

type Stream = "stdout" | "stderr";

type Writable = { write(text: string): unknown };

/** The indentation of the groups that are open. */
type Groups = { indent: string };

const globalGroups: Groups = { indent: "" };

export const console = Object.assign(createConsole(write, globalGroups), { Console });

export function write(stream: Stream, text: string): void {
  if (!hasEnded()) host[stream](quote(text));
}

export function closeGroups(): void {
  globalGroups.indent = "";
}

/** A console that writes to the script's own streams. */
function Console(
  this: object | undefined,
  first: Writable | Partial<Record<Stream, Writable>>,
  second?: Writable,
): object {
  const { stdout, stderr = stdout } = "write" in first ? { stdout: first, stderr: second } : first;
  if (!stdout || !stderr) throw new TypeError("Console expects a writable stream instance for stdout");

  const methods = createConsole((stream, text) => ({ stdout, stderr })[stream].write(text), { indent: "" });
  return new.target ? Object.assign(this!, methods) : methods;
}

function createConsole(output: (stream: Stream, text: string) => unknown, groups: Groups) {
  const counts = new Map<string, number>();
  const startTimes = new Map<string, number>();

  function log(...values: unknown[]): void {
    print("stdout", values);
  }

  function warn(...values: unknown[]): void {
    print("stderr", values);
  }

  function print(stream: Stream, values: unknown[]): void {
    const { indent } = groups;
    const text = util.format(...values);
    output(stream, `${indent}${indent ? text.replaceAll("\n", `\n${indent}`) : text}\n`);
  }

  function group(...label: unknown[]): void {
    if (label.length > 0) log(...label);
    groups.indent += "  ";
  }

  function timeLog(label: unknown = "default", ...values: unknown[]): void {
    const start = startTimes.get(String(label));
    if (start === undefined) return warn(`Warning: No such label '${label}' for console.time()`);

    const ms = performance.now() - start;
    log("%s: %s", label, ms < 1000 ? `${Number(ms.toFixed(3))}ms` : `${(ms / 1000).toFixed(3)}s`, ...values);
  }

  return {
    log,
    info: log,
    debug: log,
    dirxml: log,
    warn,
    error: warn,
    group,
    groupCollapsed: group,
    timeLog,

    groupEnd(): void {
      groups.indent = groups.indent.slice(2);
    },

    dir: (value: unknown, options?: object) => log(util.inspect(value, options)),

    table(data: unknown, columns?: string[]): void {
      log(typeof data === "object" && data !== null ? drawTable(data, columns) : data);
    },

    assert(holds: unknown, ...values: unknown[]): void {
      if (holds) return;

      if (typeof values[0] === "string") warn(`Assertion failed: ${values[0]}`, ...values.slice(1));
      else warn("Assertion failed", ...values);
    },

    trace: (...values: unknown[]) => {
      warn(stackOf({ name: "Trace", message: util.format(...values), stack: new Error().stack }));
    },

    count(label: unknown = "default"): void {
      const name = String(label);
      counts.set(name, (counts.get(name) ?? 0) + 1);
      log(`${name}: ${counts.get(name)}`);
    },

    countReset: (label: unknown = "default") => void counts.delete(String(label)),

    time: (label: unknown = "default") => void startTimes.set(String(label), performance.now()),

    timeEnd(label: unknown = "default"): void {
      timeLog(label);
      startTimes.delete(String(label));
    },

    /** As in Node, when the output is not a terminal. */
    clear(): void {},
  };
}
