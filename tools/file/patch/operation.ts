import type { PathAccess } from "../../../runtime/tool/tool.ts";

export interface HunkLine {
  /** Context, removed or added. */
  sign: " " | "-" | "+";
  /** With its line end, unless the patch says that it has none. */
  text: string;
}

export interface UnifiedHunk {
  /** Where the patch expects the hunk in the old file, counting from 0. */
  start: number;
  lines: HunkLine[];
}

export interface V4aHunk {
  /** Text on the lines that lead to the hunk, such as a class and then a method. */
  hints: string[];
  lines: (HunkLine & { wasEmpty?: boolean })[];
  atEnd: boolean;
}

export interface Replacement {
  old: string;
  replacement: string;
  all: boolean;
}

export type Edit =
  | { format: "unified"; hunks: UnifiedHunk[] }
  | { format: "v4a"; hunks: V4aHunk[] }
  | { format: "replace" } & Replacement;

/** What a patch does to one file, whatever format it came in. Paths are spelled as the patch spells them. */
export interface Operation {
  /** `upsert` updates a file, and takes a missing one to be empty. */
  action: "create" | "update" | "upsert" | "delete" | "move" | "copy";
  path: string;
  /** The source of a move or a copy. */
  from?: string;
  /** For a deletion, an edit that must leave nothing. */
  edit?: Edit;
  executable?: boolean;
}

export function accessesOf({ action, path, from }: Operation): PathAccess[] {
  const target: PathAccess = { path, access: "write" };
  return from === undefined ? [target] : [{ path: from, access: action === "copy" ? "read" : "write" }, target];
}

/** The lines that a hunk expects to find. */
export function linesBefore(lines: readonly HunkLine[]): string[] {
  return lines.filter(({ sign }) => sign !== "+").map(({ text }) => text);
}

/** The lines that a hunk leaves. */
export function linesAfter(lines: readonly HunkLine[]): string[] {
  return lines.filter(({ sign }) => sign !== "-").map(({ text }) => text);
}
