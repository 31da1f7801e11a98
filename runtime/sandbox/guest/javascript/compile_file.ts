/** Turns a module that a script loads from a file into a function. Line numbers are kept. */

import type { AnyNode, ExportDefaultDeclaration, Program } from "acorn";
import { addHooks } from "./add_hooks.ts";
import { patchesFor } from "./engine_patches.ts";
import {
  bindingsOf,
  callWithoutThis,
  EXPORT_DEFAULT,
  exportedName,
  namesInUse,
  usesImportMeta,
} from "./import_syntax.ts";
import { lowerUsing } from "./lower_using.ts";
import type { ModuleRequest } from "./prelude/node/module_request.ts";
import { ScriptSyntaxError } from "./script_error.ts";
import { stripTypes } from "./strip_types.ts";
import { applyEdits, descendants, type Edit, nameOf, namesIn, parseScript, replace } from "./syntax.ts";

const PARAMETERS = "exports, require, module, __filename, __dirname, __talaria, __module";
const UNNAMED_FUNCTION = /^(async\s+)?function\s*\*?/;

type Compiled = { code: string; requests?: ModuleRequest[] };
export type CompiledFile = Compiled | { message: string; line: number };

/** A file is an ES module if its name or its syntax says so. */
export function compileFile(text: string, path: string): CompiledFile {
  const isTypeScript = /\.[cm]?ts$/.test(path);

  try {
    const plain = text.replace(/^#!/, "//");
    const source = isTypeScript ? stripTypes(plain) : plain;
    const program = parseScript(source);

    const compiled = /\.m[jt]s$/.test(path) || hasModuleSyntax(program)
      ? compileEsModule(program, source, isTypeScript)
      : { code: `(function (${PARAMETERS}) {${withHooks(program, source)}\n})` };
    return { ...compiled, code: patchesFor(source) + lowerUsing(compiled.code) };
  } catch (error) {
    if (!(error instanceof ScriptSyntaxError)) throw error;
    return { message: error.message, line: error.line };
  }
}

function withHooks(program: Program, source: string): string {
  return applyEdits(source, addHooks(program, source));
}

function hasModuleSyntax(program: Program): boolean {
  return program.body.some(({ type }) => /^(Import|Export)/.test(type)) || awaitsAtTopLevel(program) ||
    usesImportMeta(program);
}

function awaitsAtTopLevel(program: Program): boolean {
  return descendants(program, ({ type }) => !type.includes("Function"))
    .some(({ node }) =>
      node.type === "AwaitExpression" || node.type === "ForOfStatement" && node.await ||
      node.type === "VariableDeclaration" && node.kind === "await using"
    );
}

/** Exports become getters, and imports become properties of the object in a `with`, so both stay live. */
function compileEsModule(program: Program, source: string, isTypeScript: boolean): Compiled {
  const used = isTypeScript ? namesInUse(program) : undefined;
  const requests: ModuleRequest[] = [];
  const exported: [name: string, local: string][] = [];

  function request(statement: AnyNode, from: unknown, bindings: ModuleRequest["bindings"], exportsAll = false): Edit {
    requests.push({ specifier: String(from), line: statement.loc!.start.line, bindings, exportsAll });
    return replace(statement, ";");
  }

  /** An export of another module passes through a binding that the file's own code cannot name. */
  function passOn(name: string, imported: string | null): ModuleRequest["bindings"][number] {
    const local = `__exported${exported.length}`;
    exported.push([name, local]);
    return [local, imported];
  }

  const edits = program.body.flatMap((statement): Edit | Edit[] => {
    switch (statement.type) {
      case "ImportDeclaration":
        return request(statement, statement.source.value, bindingsOf(statement, used));
      case "ExportAllDeclaration": {
        const bindings = statement.exported ? [passOn(exportedName(statement.exported), null)] : [];
        return request(statement, statement.source.value, bindings, !statement.exported);
      }
      case "ExportNamedDeclaration": {
        const { declaration, specifiers, source } = statement;
        const pairs = specifiers.map((
          each,
        ): [string, string] => [exportedName(each.exported), exportedName(each.local)]);
        if (source) return request(statement, source.value, pairs.map((pair) => passOn(...pair)));

        exported.push(...pairs, ...declaredBy(declaration).map((name): [string, string] => [name, name]));
        return replace(statement, ";", declaration ?? undefined);
      }
      case "ExportDefaultDeclaration":
        exported.push(["default", declaredBy(statement.declaration)[0] ?? "__default"]);
        return declareDefault(statement, source);
      default:
        return [];
    }
  });

  const imported = requests.flatMap(({ bindings }) => bindings.map(([local]) => local));
  const body = applyEdits(source, [...edits, ...callWithoutThis(program, imported)]);
  const getters = exported.map(([name, local]) => `[${JSON.stringify(name)}, () => ${local}]`);

  const head = `${awaitsAtTopLevel(program) ? "async " : ""}function* () {"use strict"; __module.define([${getters}]);`;
  const generator = `${head} yield;${withHooks(parseScript(body), body)}\n}`;
  return { code: `(function (${PARAMETERS}) { with (__module.scope) return ${generator} })`, requests };
}

function declaredBy(node?: AnyNode | null): string[] {
  if (node?.type === "VariableDeclaration") return node.declarations.flatMap(({ id }) => namesIn(id));

  const name = node?.type.endsWith("Declaration") ? nameOf(Reflect.get(node, "id")) : undefined;
  return name ? [name] : [];
}

function declareDefault({ declaration, start, end }: ExportDefaultDeclaration, source: string): Edit[] {
  const [keywords] = EXPORT_DEFAULT.exec(source.slice(start))!;
  const keywordsBecome = (text: string) => ({
    start,
    end: start + keywords.length,
    text: text + keywords.replace(/[^\n]/g, ""),
  });
  if (declaredBy(declaration).length > 0) return [keywordsBecome(";")];

  // A function must stay a declaration, to be hoisted.
  if (declaration.type === "FunctionDeclaration") {
    const [head] = UNNAMED_FUNCTION.exec(source.slice(declaration.start))!;
    const naming = ';Object.defineProperty(__default, "name", { value: "default" });';
    return [keywordsBecome(naming), { start: declaration.start + head.length, text: " __default" }];
  }

  // As a property, a function or class without a name is named `default`.
  const valueEnd = source[end - 1] === ";" ? end - 1 : end;
  return [keywordsBecome(";const __default = { default:"), { start: valueEnd, text: "}.default;" }];
}
