/** Turns a script that is written as a module, or as one function, into plain statements. Line numbers are kept. */

import type { AnyNode, ExportDefaultDeclaration, ImportDeclaration, Program } from "acorn";
import { descendants, type Edit, lastStatement, nameOf } from "./syntax.ts";

const FUNCTION_LITERAL = /^(Arrow)?FunctionExpression$/;
const GAP = String.raw`(?:\s|//[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*`;
const UNNAMED_FUNCTION = new RegExp(String.raw`^${GAP}(?=(?:async\s+)?function\s*\()`);
const EXPORT_DEFAULT = new RegExp(`^export${GAP}default`);

/** A statement cannot start with `function (`, but a default export can. */
export function exportUnnamedFunction(source: string): string {
  return source.replace(UNNAMED_FUNCTION, "$&export default ");
}

/** A session keeps a lone declaration for its later runs, so there it is not called. */
export function toStatements(program: Program, source: string, keep: boolean): Edit[] {
  const exported = program.body.find((statement) => statement.type === "ExportDefaultDeclaration");
  const main = exported ? callDefaultExport(exported, program, source) : callLoneFunction(program, source, keep);

  return [...requireImports(program), ...program.body.flatMap(dropExport), ...main];
}

/** As in a module, every import is done before the first other statement, so one that fails has had no effect. */
function requireImports({ body }: Program): Edit[] {
  const firstOther = body.find((statement) => statement.type !== "ImportDeclaration" && !("directive" in statement));

  return body.filter((statement) => statement.type === "ImportDeclaration").flatMap((statement) => {
    const text = declarationsFor(statement);
    if (!firstOther || statement.start < firstOther.start) return [replace(statement, text)];
    return [{ start: firstOther.start, text }, replace(statement, ";")];
  });
}

function declarationsFor({ source, specifiers }: ImportDeclaration): string {
  const load = (name?: unknown) => `__talaria.imported(${JSON.stringify([source.value, name]).slice(1, -1)})`;

  const bindings = specifiers.map((specifier) => {
    const { type, local } = specifier;
    if (type !== "ImportSpecifier") {
      return `${local.name} = ${load(type === "ImportDefaultSpecifier" ? "default" : null)}`;
    }

    const { imported } = specifier;
    return `${local.name} = ${load(imported.type === "Literal" ? imported.value : imported.name)}`;
  });
  return bindings.length > 0 ? `;const ${bindings.join(", ")};` : `;void ${load()};`;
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

/** Replaces a statement, or the part of it that comes before the node `until`. */
function replace({ start, end, loc }: AnyNode, text: string, until?: AnyNode): Edit {
  const lines = (until ? until.loc!.start : loc!.end).line - loc!.start.line;
  return { start, end: until?.start ?? end, text: text + "\n".repeat(lines) };
}
