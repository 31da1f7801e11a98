/** Parses a script, and edits its text without changing any line numbers. */

import { type AnyNode, Parser, type Pattern, type Program, type Token } from "acorn";
import { ScriptSyntaxError } from "./script_error.ts";

/** Inserts `text` at `start`. If `end` is given, the text replaces that range. */
export interface Edit {
  start: number;
  end?: number;
  text: string;
}

export interface Visit {
  node: AnyNode;
  parent: AnyNode;
}

const DOES_NOTHING = /^(EmptyStatement|FunctionDeclaration)$/;

class ScriptParser extends Parser {
  /** A script is the body of a function, so its top level can have `using`. */
  get allowUsing(): boolean {
    return true;
  }
}

export function parseScript(source: string, tokens?: Token[]): Program {
  try {
    return ScriptParser.parse(source, {
      ecmaVersion: "latest",
      allowAwaitOutsideFunction: true,
      allowReturnOutsideFunction: true,
      allowImportExportEverywhere: true,
      locations: true,
      onToken: tokens,
    });
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;

    const [, message = error.message, line = 1] = /^(.*) \((\d+):\d+\)$/s.exec(error.message) ?? [];
    throw new ScriptSyntaxError(message, Number(line));
  }
}

/** The nodes below `root`, each after its parent. It looks inside only those that `enters` accepts. */
export function descendants(root: AnyNode, enters: (node: AnyNode) => boolean = () => true): Visit[] {
  const visits: Visit[] = [];
  const parents = [root];

  for (const parent of parents) {
    for (const node of Object.values(parent).flat()) {
      if (typeof node?.type !== "string") continue;

      visits.push({ node, parent });
      if (enters(node)) parents.push(node);
    }
  }
  return visits;
}

/** The statement whose value, if it has one, is the script's result. */
export function lastStatement({ body }: Program): AnyNode | undefined {
  return body.findLast(({ type }) => !DOES_NOTHING.test(type));
}

export function nameOf(node?: AnyNode | null): string | undefined {
  return node && "name" in node ? node.name : undefined;
}

/** Insertions at the same place are made in the order given, and before a replacement that starts there. */
export function applyEdits(source: string, edits: Edit[]): string {
  let edited = "";
  let at = 0;

  const inOrder = edits.toSorted((a, b) => a.start - b.start || (a.end ?? 0) - (b.end ?? 0));
  for (const { start, end = start, text } of inOrder) {
    edited += source.slice(at, start) + text;
    at = Math.max(at, end);
  }
  return edited + source.slice(at);
}

/** Replaces a statement, or the part of it that comes before the node `until`. */
export function replace({ start, end, loc }: AnyNode, text: string, until?: AnyNode): Edit {
  const lines = (until ? until.loc!.start : loc!.end).line - loc!.start.line;
  return { start, end: until?.start ?? end, text: text + "\n".repeat(lines) };
}

/** The variables that a pattern declares. */
export function namesIn(pattern: Pattern | null): string[] {
  switch (pattern?.type) {
    case "Identifier":
      return [pattern.name];
    case "ObjectPattern":
      return pattern.properties.flatMap((part) => namesIn(part.type === "Property" ? part.value : part));
    case "ArrayPattern":
      return pattern.elements.flatMap(namesIn);
    case "AssignmentPattern":
      return namesIn(pattern.left);
    case "RestElement":
      return namesIn(pattern.argument);
    default:
      return [];
  }
}
