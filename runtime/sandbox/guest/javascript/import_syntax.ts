/** What scripts and the files that they load have in common: the reading of `import` and `export` statements. */

import type { Identifier, ImportDeclaration, Literal, Program } from "acorn";
import type { Bindings } from "./prelude/node/module_request.ts";
import { descendants, type Edit, nameOf } from "./syntax.ts";

export const GAP = String.raw`(?:\s|//[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*`;
export const EXPORT_DEFAULT = new RegExp(`^export${GAP}default`);

export function exportedName(node: Identifier | Literal): string {
  return node.type === "Literal" ? String(node.value) : node.name;
}

/** With `used`, the other names are left out. In TypeScript they are types, which no module exports at run time. */
export function bindingsOf({ specifiers }: ImportDeclaration, used?: Set<string>): Bindings {
  return specifiers.filter(({ local }) => used?.has(local.name) ?? true).map((specifier) => {
    if (specifier.type === "ImportSpecifier") return [specifier.local.name, exportedName(specifier.imported)];
    return [specifier.local.name, specifier.type === "ImportDefaultSpecifier" ? "default" : null];
  });
}

export function usesImportMeta(program: Program): boolean {
  return descendants(program).some(({ node }) => node.type === "MetaProperty" && node.meta.name === "import");
}

export function namesInUse(program: Program): Set<string> {
  const visits = descendants(program, ({ type }) => type !== "ImportDeclaration");
  return new Set(visits.flatMap(({ node }) => nameOf(node) ?? []));
}

/**
 * For code inside `with`. An imported function would get that object as its `this`, and `(0, name)()` gives it none.
 * Every `name?.()` needs the same form, because QuickJS cannot compile it there.
 */
export function callWithoutThis(program: Program, names: string[]): Edit[] {
  const visits = descendants(program);
  const statements = new Set(visits.flatMap(({ node }) => node.type === "ExpressionStatement" ? node.start : []));

  return visits.flatMap(({ node }) => {
    const callee = node.type === "CallExpression" ? node.callee : node.type === "TaggedTemplateExpression" && node.tag;
    if (!callee || callee.type !== "Identifier") return [];
    if (!names.includes(callee.name) && !(node.type === "CallExpression" && node.optional)) return [];

    // A parenthesis at the start of a statement would continue the line before.
    const text = `${statements.has(callee.start) ? "0, " : ""}(0, ${callee.name})`;
    return [{ start: callee.start, end: callee.end, text }];
  });
}
