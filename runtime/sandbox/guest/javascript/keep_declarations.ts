/**
 * For a kept interpreter: turns a script's top-level declarations into assignments to globals. Those outlast the run,
 * may be declared again, and are shared with the functions of earlier runs.
 */

import type { AnyNode, Program, VariableDeclaration } from "acorn";
import { descendants, type Edit, namesIn } from "./syntax.ts";

const OWN_SCOPE = /Function|Class/;

export function keepDeclarations(program: Program): { globals: string[]; edits: Edit[] } {
  const globals: string[] = [];
  const edits: Edit[] = [];
  let hoisted = "";

  for (const { node, parent } of descendants(program, ({ type }) => !OWN_SCOPE.test(type))) {
    const isTopLevel = parent === program;

    if (node.type === "VariableDeclaration" && (node.kind === "var" || isTopLevel && /let|const/.test(node.kind))) {
      globals.push(...node.declarations.flatMap(({ id }) => namesIn(id)));
      edits.push(...toAssignments(node, parent));
    } else if (node.type === "ClassDeclaration" && isTopLevel) {
      globals.push(node.id!.name);
      edits.push({ start: node.start, text: `${node.id!.name} = ` }, { start: node.end, text: ";" });
    } else if (node.type === "FunctionDeclaration" && isTopLevel) {
      // It stays a declaration, to be hoisted, but under a name that does not hide the global.
      const { name, start } = node.id!;
      globals.push(name);
      edits.push({ start, text: "__kept_" });
      hoisted += `__talaria.keepFunction("${name}", __kept_${name});`;
    }
  }

  const afterDirectives = program.body.find((statement) => !("directive" in statement))?.start ?? 0;
  return { globals, edits: [{ start: afterDirectives, text: `;${hoisted}` }, ...edits] };
}

function toAssignments(node: VariableDeclaration, parent: AnyNode): Edit[] {
  const keyword = { start: node.start, end: node.start + node.kind.length };
  const isLoopHead = parent.type.startsWith("For") && Reflect.get(parent, "body") !== node;
  if (isLoopHead) return [{ ...keyword, text: "" }];

  const unset = node.kind === "var" ? [] : node.declarations.filter(({ init }) => !init);
  const { end } = node.declarations.at(-1)!;
  return [
    { ...keyword, text: "void (" },
    ...unset.map(({ end }) => ({ start: end, text: " = void 0" })),
    { start: end, text: end === node.end ? ");" : ")" },
  ];
}
