/** Turns a script that is written as a module, or as one function, into plain statements. Line numbers are kept. */

import type { AnyNode, ExportDefaultDeclaration, ImportDeclaration, Program } from "acorn";
import type { Job } from "../../../process/frames.ts";
import { bindingsOf, callWithoutThis, EXPORT_DEFAULT, GAP, namesInUse, usesImportMeta } from "./import_syntax.ts";
import { FILE_SPECIFIER } from "./prelude/node/module_request.ts";
import { descendants, type Edit, lastStatement, nameOf, replace } from "./syntax.ts";

const FUNCTION_LITERAL = /^(Arrow)?FunctionExpression$/;
const UNNAMED_FUNCTION = new RegExp(String.raw`^${GAP}(?=(?:async\s+)?function\s*\()`);

/** A statement cannot start with `function (`, but a default export can. */
export function exportUnnamedFunction(source: string): string {
  return source.replace(UNNAMED_FUNCTION, "$&export default ");
}

/** A session keeps a lone declaration for its later runs, so there it is not called. */
export function toStatements(program: Program, source: string, { keep, language }: Job): Edit[] {
  const exported = program.body.find((statement) => statement.type === "ExportDefaultDeclaration");
  const main = exported ? callDefaultExport(exported, program, source) : callLoneFunction(program, source, keep);
  const imports = program.body.filter((statement) => statement.type === "ImportDeclaration");

  const used = imports.length > 0 && language === "typescript" ? namesInUse(program) : undefined;
  const bound = imports.filter(isOfFile).flatMap((each) => bindingsOf(each).map(([local]) => local));

  const importing = doImports(program, imports, (statement) => importStatement(statement, keep, used));
  const calls = !keep && importsFiles(program) ? callWithoutThis(program, bound) : [];
  return [...importing, ...program.body.flatMap(dropExport), ...main, ...calls];
}

/** A top-level `await` does not count, because any script may have one. */
export function isModule(program: Program, source: string): boolean {
  return program.body.some(({ type }) => /^(Import|Export)/.test(type)) ||
    source.includes("import.meta") && usesImportMeta(program);
}

/** Such a script finds its imports in `__talaria.scope`, where they follow the variables of their module. */
export function importsFiles({ body }: Program): boolean {
  return body.some((statement) => statement.type === "ImportDeclaration" && isOfFile(statement));
}

function isOfFile({ source }: ImportDeclaration): boolean {
  return FILE_SPECIFIER.test(String(source.value)) || String(source.value).startsWith("#");
}

/**
 * As in a module, every import is done before the first other statement, so one that fails has had no effect. A module
 * also runs in a microtask, which puts its promises ahead of its ticks.
 */
function doImports(
  { body }: Program,
  imports: ImportDeclaration[],
  textOf: (node: ImportDeclaration) => string,
): Edit[] {
  const firstOther = body.find((statement) => statement.type !== "ImportDeclaration" && !("directive" in statement));

  return imports.flatMap((statement, index) => {
    const text = (index === 0 ? ";await 0" : "") + textOf(statement);
    if (!firstOther || statement.start < firstOther.start) return [replace(statement, text)];
    return [{ start: firstOther.start, text }, replace(statement, ";")];
  });
}

function importStatement(statement: ImportDeclaration, keep: boolean, used?: Set<string>): string {
  const specifier = JSON.stringify(statement.source.value);
  const needed = bindingsOf(statement, used);

  // A session keeps a name that this run does not use, in case it is a value rather than a type.
  const optional = keep ? bindingsOf(statement).filter(([local]) => used && !used.has(local)) : [];
  const keeping = optional.length > 0 ? `await __talaria.keepImports(${specifier}, ${JSON.stringify(optional)});` : "";

  if (isOfFile(statement)) {
    const scope = keep ? "globalThis" : "__talaria.scope";
    return `;await __talaria.bindImports(${scope}, ${specifier}, ${JSON.stringify(needed)});${keeping}`;
  }

  const declarations = needed.map(([local, name]) =>
    `${local} = __talaria.imported(${specifier}, ${JSON.stringify(name)})`
  );
  const declaring = needed.length > 0 ? `const ${declarations.join(", ")};` : "";
  return `;void await __talaria.importForScript(${specifier});${declaring}${keeping}`;
}

/** Nothing imports a script, so its named exports are ordinary declarations. */
function dropExport(statement: AnyNode): Edit[] {
  if (statement.type === "ExportAllDeclaration") return [replace(statement, ";")];
  if (statement.type !== "ExportNamedDeclaration") return [];

  return [replace(statement, ";", statement.declaration ?? undefined)];
}

/** The default export becomes the last expression. A function is called, unless the script calls it itself. */
function callDefaultExport(statement: ExportDefaultDeclaration, program: Program, source: string): Edit[] {
  const { declaration, start, end } = statement;
  const declared = declaration.type.endsWith("Declaration") ? nameOf(Reflect.get(declaration, "id")) : undefined;
  const name = declared ?? nameOf(declaration);

  const [keywords] = EXPORT_DEFAULT.exec(source.slice(start))!;
  const text = (declared ? ";" : ";const __default =") + keywords.replace(/[^\n]/g, "");
  const edits = [{ start, end: start + keywords.length, text }, { start: end, text: ";" }];
  if (name && callsAtTopLevel(program, name)) return edits;

  return [...edits, { start: program.body.at(-1)!.end, text: `;__talaria.runDefault(${declared ?? "__default"});` }];
}

function callsAtTopLevel(program: Program, name: string): boolean {
  return descendants(program, ({ type }) => !type.includes("Function"))
    .some(({ node }) => node.type === "CallExpression" && nameOf(node.callee) === name);
}

/** Calls a function that is the last expression, or one without parameters that is the only declaration. */
function callLoneFunction(program: Program, source: string, keep: boolean): Edit[] {
  const last = lastStatement(program);
  if (last?.type === "ExpressionStatement" && FUNCTION_LITERAL.test(last.expression.type)) {
    const end = source[last.end - 1] === ";" ? last.end - 1 : last.end;
    return [{ start: last.start, text: ";(" }, { start: end, text: ")()" }];
  }

  const [only, other] = program.body.filter((statement) =>
    !/^(Import|Empty)/.test(statement.type) && !("directive" in statement)
  );
  const name = only && !other && !keep && nameOfMainFunction(only);
  return name ? [{ start: only.end, text: `;${name}();` }] : [];
}

function nameOfMainFunction(node: AnyNode): string | undefined {
  if (node.type === "ExportNamedDeclaration") {
    return node.declaration ? nameOfMainFunction(node.declaration) : undefined;
  }
  if (node.type === "FunctionDeclaration") return node.params.length === 0 ? node.id?.name : undefined;
  if (node.type !== "VariableDeclaration" || node.declarations.length > 1) return undefined;

  const { id, init } = node.declarations[0]!;
  return init && "params" in init && init.params.length === 0 ? nameOf(id) : undefined;
}
