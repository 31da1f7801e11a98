import type { Program } from "acorn";
import type { Job } from "../../../process/frames.ts";
import { addHooks } from "./add_hooks.ts";
import { keepDeclarations } from "./keep_declarations.ts";
import { ScriptSyntaxError } from "./script_error.ts";
import { stripTypes } from "./strip_types.ts";
import { applyEdits, descendants, type Edit, parseScript } from "./syntax.ts";

const MODULE_STATEMENT = /^(Import|Export)/;
const DOES_NOTHING = /^(EmptyStatement|FunctionDeclaration|ExportNamedDeclaration)$/;
const STATEMENT_LIST = /^(Program|BlockStatement|SwitchCase)$/;

/** The source of an async function that runs the script and returns its last expression. Line numbers are kept. */
export function compile({ code, language, keep }: Job): string {
  const text = code.replace(/^\uFEFF/, "").replace(/^#!/, "//");
  const source = language === "typescript" ? stripTypes(text) : text;
  const program = parseScript(source);

  const edited = applyEdits(
    source,
    [dropModuleSyntax, returnLast, markLines, addHooks].flatMap((step) => step(program)),
  );
  if (!keep) return `(async () => {${edited}\n})`;

  const { globals, edits } = keepDeclarations(parseScript(edited));
  return `${globals.map((name) => `var ${name};`).join("")}(async () => {${applyEdits(edited, edits)}\n})`;
}

/** `export {}` only tells TypeScript to allow a top-level `await`. Any other import or export is refused. */
function dropModuleSyntax({ body }: Program): Edit[] {
  return body.filter(({ type }) => MODULE_STATEMENT.test(type)).map((statement) => {
    const { start, end, loc } = statement;
    const isEmpty = statement.type === "ExportNamedDeclaration" && !statement.declaration &&
      statement.specifiers.length === 0;
    if (isEmpty) return { start, end, text: ";" + "\n".repeat(loc!.end.line - loc!.start.line) };

    const message = "A script cannot import or export. Tools are globals: await tools.read_file({ path }).";
    throw new ScriptSyntaxError(message, loc!.start.line);
  });
}

function returnLast({ body }: Program): Edit[] {
  const last = body.findLast(({ type }) => !DOES_NOTHING.test(type));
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
