import type { Program } from "acorn";
import type { Job } from "../../../process/frames.ts";
import { addHooks } from "./add_hooks.ts";
import { patchesFor } from "./engine_patches.ts";
import { keepDeclarations } from "./keep_declarations.ts";
import { lowerUsing } from "./lower_using.ts";
import { exportUnnamedFunction, importsFiles, isModule, toStatements } from "./module_syntax.ts";
import { READS_LAST_MATCH } from "./prelude/node/module_request.ts";
import { stripTypes } from "./strip_types.ts";
import { applyEdits, descendants, type Edit, lastStatement, parseScript } from "./syntax.ts";

const STATEMENT_LIST = /^(Program|BlockStatement|SwitchCase)$/;

/** The source of an async function that runs the script and returns its last expression. Line numbers are kept. */
export function compile(job: Job): string {
  const { code, language, keep } = job;
  const text = exportUnnamedFunction(code.replace(/^\uFEFF/, "").replace(/^#!/, "//"));
  let source = language === "typescript" ? stripTypes(text) : text;
  let program = parseScript(source);

  const setUp = (READS_LAST_MATCH.test(source) ? "__talaria.recordMatches();" : "") + patchesFor(source);
  const head = isModule(program, source) ? 'async function () {"use strict";' : "async () => {";
  const scope = importsFiles(program) ? "with (__talaria.scope) " : "";
  const reshaping = toStatements(program, source, job);
  if (reshaping.length > 0) program = parseScript(source = applyEdits(source, reshaping));

  const hooks = addHooks(program, source);
  const edited = applyEdits(source, [...returnLast(program), ...markLines(program), ...hooks]);
  if (!keep) return lowerUsing(`${setUp}${scope}(${head}${edited}\n})`);

  const { globals, edits } = keepDeclarations(parseScript(edited));
  return lowerUsing(`${setUp}__talaria.declare(${JSON.stringify(globals)});(${head}${applyEdits(edited, edits)}\n})`);
}

function returnLast(program: Program): Edit[] {
  const last = lastStatement(program);
  return last?.type === "ExpressionStatement" ? [{ start: last.start, text: ";return " }] : [];
}

/**
 * QuickJS records no line for destructuring, and would blame an error on the previous statement. A `0;` adds the line.
 */
function markLines(program: Program): Edit[] {
  return descendants(program).flatMap(({ node, parent }) => {
    const head = node.type === "ForOfStatement" ? node.left : node;
    const destructures = head.type === "VariableDeclaration" && head.declarations[0]!.id.type !== "Identifier";
    return destructures && STATEMENT_LIST.test(parent.type) ? [{ start: node.start, text: "0;" }] : [];
  });
}
