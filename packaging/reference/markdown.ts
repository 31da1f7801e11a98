import { choicesOf, fieldsOf, itemOf, optionsOf, type Schema, valueOf } from "./fields.ts";

/** The formatter would pad each table to its widest cell, so one new word would change every line of the table. */
const HEAD = "<!-- deno-fmt-ignore-file -->\n<!-- Generated from the schemas by `deno task docs`. Do not edit. -->";

export function page(blocks: readonly string[]): string {
  return `${[HEAD, ...blocks.filter((block) => block !== "")].join("\n\n")}\n`;
}

/** Returns an empty string if there are no rows. */
export function table(heads: readonly string[], rows: readonly (readonly string[])[]): string {
  if (rows.length === 0) return "";

  const line = (cells: readonly string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [heads, heads.map(() => "---"), ...rows].map(line).join("\n");
}

export function code(text: string): string {
  return `\`${text}\``;
}

export function codeList(names: readonly string[]): string {
  return names.map(code).join(", ");
}

/** Puts text on one line, and escapes all Markdown syntax in it except code spans. */
export function prose(text = ""): string {
  return text.replace(/\s+/g, " ").replace(/`[^`]*`|[\\*<[~$]|\b_/g, (part) => part.length > 1 ? part : `\\${part}`);
}

export function typeCell(schema: Schema, depth = 0): string {
  const range = formatRange(schema);
  return code(formatType(schema, depth)) + (range ? `, ${range}` : "");
}

export function defaultCell({ default: value }: Schema): string {
  const isEmpty = value === undefined || ["{}", "[]"].includes(JSON.stringify(value));
  return isEmpty ? "" : code(JSON.stringify(value));
}

/** A maximum above this only keeps a number within what a timer or a double can hold. */
const NO_REAL_LIMIT = 2_147_483;

/** Formats a type in TypeScript syntax, to `depth` levels of objects. */
function formatType(schema: Schema, depth = 0): string {
  return [...new Set(optionsOf(schema).map((option) => formatOption(option, depth)))].join(" | ");
}

/** The range of a number, in words, if it has an upper end. */
function formatRange({ minimum, maximum }: Schema): string | undefined {
  if (maximum === undefined || maximum === NO_REAL_LIMIT || maximum === Number.MAX_SAFE_INTEGER) return undefined;
  return minimum === undefined || minimum === Number.MIN_SAFE_INTEGER ? `to ${maximum}` : `${minimum} to ${maximum}`;
}

function formatOption(schema: Schema, depth: number): string {
  const choices = choicesOf(schema);
  if (choices) return choices.map((choice) => JSON.stringify(choice)).join(" | ");

  if (schema.type === "array") {
    const item = itemOf(schema) ?? {};
    const isUnion = (choicesOf(item) ?? optionsOf(item)).length > 1;
    return isUnion ? `(${formatType(item, depth)})[]` : `${formatType(item, depth)}[]`;
  }
  return schema.type === "object" ? formatObject(schema, depth) : String(schema.type ?? "any");
}

function formatObject(schema: Schema, depth: number): string {
  const fields = fieldsOf(schema);
  if (fields.length === 0) return `map<${formatType(valueOf(schema) ?? {}, depth)}>`;
  if (depth === 0) return "object";

  const members = fields.map(({ name, schema, required }) =>
    `${name}${required ? "" : "?"}: ${formatType(schema, depth - 1)}`
  );
  return `{${members.join(", ")}}`;
}
