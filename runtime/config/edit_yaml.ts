import { stringifyJson } from "../lib/json.ts";
import { ConfigError } from "./config_error.ts";
import { valueAt, withValueAt } from "./key_path.ts";
import { type Entry, renderBlock, renderInline, YamlSource } from "./yaml_source.ts";

/**
 * Sets one value, and changes only that value's lines. Serialising the whole document would lose the user's layout.
 * `text` must have Unix line ends.
 */
export function editYaml(text: string, path: readonly string[], value: unknown): string {
  const lines = text === "" || text.endsWith("\n") ? text : `${text}\n`;
  const source = new YamlSource(lines, "");

  // Below the last block map on the path, the value is replaced as a whole.
  let depth = 0;
  while (depth < path.length - 1 && source.entriesAt(path.slice(0, depth + 1))) depth++;

  const entryPath = path.slice(0, depth + 1);
  const before = valueAt(source.value, entryPath);
  const after = withValueAt(before, path.slice(depth + 1), value);

  const edited = splice(lines, source.entriesAt(path.slice(0, depth)) ?? [], { name: `${path[depth]}`, before, after });
  return hasValue(edited, path, value) ? edited : source.rewrite(entryPath, after);
}

interface Change {
  name: string;
  before: unknown;
  after: unknown;
}

function splice(text: string, siblings: Entry[], change: Change): string {
  const entry = siblings.find(({ name }) => name === change.name);
  const last = siblings.at(-1);

  if (!entry) {
    const at = last ? endOfEntry(text, last) : text.length;
    const margin = last ? marginOf(text, last.key.start) : "";
    return text.slice(0, at) + indent(renderBlock({ [change.name]: change.after }), margin) + text.slice(at);
  }

  if (entry.style === "inline") {
    return text.slice(0, entry.value.start) + renderInline(change.after) + text.slice(entry.value.end);
  }
  if (entry.style === "list" && Array.isArray(change.before) && Array.isArray(change.after) && change.after.length) {
    return replaceItems(text, entry, change.before, change.after);
  }
  return replaceEntry(text, entry, change);
}

/** Items that remain keep their original lines, including the comments above and beside them. */
function replaceItems(text: string, entry: Entry, before: unknown[], after: unknown[]): string {
  const start = startOfLine(text, entry.value.start);
  const ends = entry.items.map((item) => endOfLine(text, item.end));
  const written = new Map(before.map((item, at) => [stringifyJson(item), text.slice(ends[at - 1] ?? start, ends[at])]));

  const margin = marginOf(text, entry.value.start);
  const items = after.map((item) => written.get(stringifyJson(item)) ?? indent(renderBlock([item]), margin));
  return text.slice(0, start) + items.join("") + text.slice(ends.at(-1));
}

function replaceEntry(text: string, entry: Entry, { name, after }: Change): string {
  const restOfLine = text.slice(entry.key.end, endOfLine(text, entry.key.end));
  const comment = /\s+#.*/.exec(restOfLine)?.[0] ?? "";

  const lines = indent(renderBlock({ [name]: after }), marginOf(text, entry.key.start))
    .replace("\n", () => `${comment}\n`);
  return text.slice(0, startOfLine(text, entry.key.start)) + lines + text.slice(endOfEntry(text, entry));
}

function hasValue(text: string, path: readonly string[], value: unknown): boolean {
  try {
    return stringifyJson(valueAt(new YamlSource(text, "").value, path)) === stringifyJson(value);
  } catch (error) {
    if (error instanceof ConfigError) return false;
    throw error;
  }
}

function endOfEntry(text: string, entry: Entry): number {
  return endOfLine(text, entry.style === "empty" ? entry.key.end : entry.value.end);
}

/** The offset just past the line feed of the line that contains `end`. */
function endOfLine(text: string, end: number): number {
  return text.indexOf("\n", end - 1) + 1;
}

function startOfLine(text: string, offset: number): number {
  return text.slice(0, offset).lastIndexOf("\n") + 1;
}

function marginOf(text: string, offset: number): string {
  return " ".repeat(offset - startOfLine(text, offset));
}

function indent(lines: string, margin: string): string {
  return lines.replace(/[^\n]+/g, (line) => margin + line);
}
