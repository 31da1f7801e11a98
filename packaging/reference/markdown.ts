import type { Schema } from "./fields.ts";
import { spellRange, spellType } from "./spell_type.ts";

/** The formatter would pad each table to its widest cell, and so one new word would change every line of it. */
const HEAD = "<!-- deno-fmt-ignore-file -->\n<!-- Generated from the schemas by `deno task docs`. Do not edit. -->";

export function page(blocks: readonly string[]): string {
  return `${[HEAD, ...blocks.filter((block) => block !== "")].join("\n\n")}\n`;
}

/** Nothing, if there are no rows. */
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

/** Plain text on one line, with nothing in it that Markdown would obey but its code spans. */
export function prose(text = ""): string {
  return text.replace(/\s+/g, " ").replace(/`[^`]*`|[\\*<[~$]|\b_/g, (part) => part.length > 1 ? part : `\\${part}`);
}

export function typeCell(schema: Schema, depth = 0): string {
  const range = spellRange(schema);
  return code(spellType(schema, depth)) + (range ? `, ${range}` : "");
}

export function defaultCell({ default: value }: Schema): string {
  const isEmpty = value === undefined || ["{}", "[]"].includes(JSON.stringify(value));
  return isEmpty ? "" : code(JSON.stringify(value));
}
