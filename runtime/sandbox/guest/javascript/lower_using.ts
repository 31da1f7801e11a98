/** QuickJS lacks `using` declarations, so each block that has one gets a `try` and a `finally`. Lines are kept. */

import type { AnyNode, ForOfStatement, VariableDeclaration } from "acorn";
import { ScriptSyntaxError } from "./script_error.ts";
import { applyEdits, descendants, type Edit, nameOf, parseScript, replace } from "./syntax.ts";

const MAY_DECLARE = /\busing\s+[^\s=]+(\s*=|\s+of\b)/;
const NOT_IN_A_BLOCK = "A script can have `using` only in a block, or in the head of a for-of loop. Move it there";

const OPEN = ";const __resources = __talaria.resources(); try {";

/** `source` is compiled code, so all its declarations are inside a function. */
export function lowerUsing(source: string): string {
  if (!MAY_DECLARE.test(source)) return source;

  const openings: Edit[] = [];
  const closings: Edit[] = [];

  for (const { node } of descendants(parseScript(source))) {
    const [opening, closing] = editsFor(node);
    openings.push(...opening);
    closings.unshift(...closing);
  }

  // Where two end at the same place, the inner one must end first.
  return applyEdits(source, [...closings, ...openings]);
}

function editsFor(node: AnyNode): [opening: Edit[], closing: Edit[]] {
  if (node.type === "ForOfStatement" && isUsing(node.left)) return lowerLoop(node, node.left);

  const misplaced = node.type === "ForStatement" ? [node.init] : node.type === "SwitchCase" ? node.consequent : [];
  if (misplaced.some(isUsing)) throw new ScriptSyntaxError(NOT_IN_A_BLOCK, node.loc!.start.line);

  const statements: AnyNode[] = node.type === "BlockStatement" || node.type === "StaticBlock" ? node.body : [];
  const declarations = statements.filter(isUsing);
  if (declarations.length === 0) return [[], []];

  const values = declarations.flatMap((each) => each.declarations.map(({ init }) => ({ init: init!, each })));
  const first = statements.find((statement) => !("directive" in statement))!;

  return [[
    { start: first.start, text: OPEN },
    ...declarations.map((each) => replace(each, "const ", each.declarations[0])),
    ...values.map(({ init, each }) => ({ start: init.start, text: `__resources.add(${isAsync(each)}, (` })),
  ], [
    ...values.map(({ init }) => ({ start: init.end, text: "))" })),
    { start: statements.at(-1)!.end, text: close(declarations.some(isAsync)) },
  ]];
}

function lowerLoop({ body }: ForOfStatement, head: VariableDeclaration): [Edit[], Edit[]] {
  const declared = head.declarations[0]!;
  const adding = `{${OPEN} __resources.add(${isAsync(head)}, ${nameOf(declared.id)});`;

  return [
    [replace(head, "const ", declared), { start: body.start, text: adding }],
    [{ start: body.end, text: `${close(isAsync(head))}}` }],
  ];
}

function close(awaits: boolean): string {
  const disposal = awaits ? "await __resources.disposeAsync()" : "__resources.dispose()";
  return `} catch (__thrown) { __resources.fail(__thrown) } finally { ${disposal} }`;
}

function isUsing(node?: AnyNode | null): node is VariableDeclaration {
  return node?.type === "VariableDeclaration" && node.kind.endsWith("using");
}

function isAsync({ kind }: VariableDeclaration): boolean {
  return kind === "await using";
}
