import { parse, type Program } from "acorn";
import type { Language } from "../../frames.ts";
import { ScriptSyntaxError } from "./script_error.ts";
import { type MappedSource, stripTypes } from "./strip_types.ts";

const MODULE_STATEMENT = /^(Import|Export)/;

/** The source of an async function that runs the script and returns its last expression. */
export function compile(code: string, language: Language): MappedSource {
  const text = code.replace(/^\uFEFF/, "").replace(/^#!/, "//");
  const { source, originalLine } = language === "typescript"
    ? stripTypes(text)
    : { source: text, originalLine: Number };
  const { body } = parseScript({ source, originalLine });

  const moduleStatement = body.find(({ type }) => MODULE_STATEMENT.test(type));
  if (moduleStatement) {
    const message = "A script cannot import or export. Tools are globals: await tools.read_file({ path }).";
    throw new ScriptSyntaxError(message, originalLine(moduleStatement.loc!.start.line));
  }

  const last = body.findLast(({ type }) => type !== "EmptyStatement" && type !== "FunctionDeclaration");
  const at = last?.type === "ExpressionStatement" ? last.start : undefined;
  const returning = at === undefined ? source : `${source.slice(0, at)};return ${source.slice(at)}`;
  return { source: `(async () => {${returning}\n})`, originalLine };
}

function parseScript({ source, originalLine }: MappedSource): Program {
  try {
    return parse(source, {
      ecmaVersion: "latest",
      allowAwaitOutsideFunction: true,
      allowReturnOutsideFunction: true,
      allowImportExportEverywhere: true,
      locations: true,
    });
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;

    const [, message = error.message, line = 1] = /^(.*) \((\d+):\d+\)$/s.exec(error.message) ?? [];
    throw new ScriptSyntaxError(message, originalLine(Number(line)));
  }
}
