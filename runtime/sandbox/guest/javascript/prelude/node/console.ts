import { host, util } from "../natives.ts";
import { hasEnded } from "../outcome.ts";
import { stackOf } from "../stack.ts";
import { performance } from "../web/performance.ts";
import { quote } from "../wire.ts";
import { drawTable } from "./draw_table.ts";

type Stream = "stdout" | "stderr";

const counts = new Map<string, number>();
const startTimes = new Map<string, number>();
let indent = "";

export const console = {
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
    indent = indent.slice(2);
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

export function write(stream: Stream, text: string): void {
  if (!hasEnded()) host[stream](quote(text));
}

export function closeGroups(): void {
  indent = "";
}

function log(...values: unknown[]): void {
  print("stdout", values);
}

function warn(...values: unknown[]): void {
  print("stderr", values);
}

function print(stream: Stream, values: unknown[]): void {
  const text = util.format(...values);
  write(stream, `${indent}${indent ? text.replaceAll("\n", `\n${indent}`) : text}\n`);
}

function group(...label: unknown[]): void {
  if (label.length > 0) log(...label);
  indent += "  ";
}

function timeLog(label: unknown = "default", ...values: unknown[]): void {
  const start = startTimes.get(String(label));
  if (start === undefined) return warn(`Warning: No such label '${label}' for console.time()`);

  const ms = performance.now() - start;
  log("%s: %s", label, ms < 1000 ? `${Number(ms.toFixed(3))}ms` : `${(ms / 1000).toFixed(3)}s`, ...values);
}
