import { stackOf } from "../errors.ts";
import { host, util } from "../natives.ts";
import { hasEnded } from "../outcome.ts";
import { performance } from "../web/performance.ts";
import { quote } from "../wire.ts";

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

type Column = [heading: string, cells: string[]];

const WIDE =
  /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\u{20000}-\u{3fffd}]/gu;
const UNSEEN = /[\p{Mn}\p{Me}\p{Cf}\p{Cc}]/gu;

/** What Node's `console.table` prints. */
function drawTable(data: object, only?: string[]): string {
  const withoutGaps = (cells: string[]) => Array.from(cells, (cell) => cell ?? "");
  const columns = columnsOf(data, only).map(([heading, cells]) => [heading, ...withoutGaps(cells)]);
  const widths = columns.map((cells) => cells.reduce((most, cell) => Math.max(most, widthOf(cell)), 0));

  const rule = (left: string, middle: string, right: string) =>
    left + widths.map((width) => "─".repeat(width + 2)).join(middle) + right;

  const [head, ...rows] = columns[0]!.map((_, row) => {
    const cells = columns.map(({ [row]: cell = "" }, at) => cell + " ".repeat(widths[at]! - widthOf(cell)));
    return `│ ${cells.join(" │ ")} │`;
  });
  return [rule("┌", "┬", "┐"), head, rule("├", "┼", "┤"), ...rows, rule("└", "┴", "┘")].join("\n");
}

function columnsOf(data: object, only?: string[]): Column[] {
  if (data instanceof Map || data instanceof Set) {
    const index: Column = ["(iteration index)", Array.from(data.keys(), (_, at) => String(at))];
    const keys: Column[] = data instanceof Map ? [["Key", Array.from(data.keys(), show)]] : [];
    return [index, ...keys, ["Values", Array.from(data.values(), show)]];
  }

  const fields: Record<string, string[]> = Object.create(null);
  const values: string[] = [];
  for (const name of only ?? []) fields[name] = [];

  for (const [row, item] of Object.values(data).entries()) {
    if (Object(item) !== item) {
      if (!only) values[row] = show(item);
      continue;
    }

    for (const name of only ?? Object.keys(item)) {
      if (Object.hasOwn(item, name)) (fields[name] ??= [])[row] = show(item[name]);
    }
  }

  const rest: Column[] = values.length > 0 ? [["Values", values]] : [];
  return [["(index)", Object.keys(data)], ...Object.entries(fields), ...rest];
}

function show(value: unknown): string {
  const isLarge = typeof value === "object" && value !== null && !Array.isArray(value) && Object.keys(value).length > 2;
  return util.inspect(value, { depth: isLarge ? -1 : 0, maxArrayLength: 3, breakLength: Infinity });
}

/** How many columns of a terminal the text takes. */
function widthOf(text: string): number {
  return Array.from(text.normalize().replace(UNSEEN, "").replace(WIDE, "  ")).length;
}
