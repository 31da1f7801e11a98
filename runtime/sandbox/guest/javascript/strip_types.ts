import { stripTypeScriptTypes } from "node:module";
import { decode, type SourceMapMappings } from "@jridgewell/sourcemap-codec";
import type { Token } from "acorn";
import { ScriptSyntaxError } from "./script_error.ts";
import { parseScript } from "./syntax.ts";

// Hides `process` before QuickJS starts. If Emscripten saw it, it would load a dozen more `node:` modules.
Reflect.deleteProperty(globalThis, "process");

// At the first `if` that it parses, Deno reads the size of the stack from `/proc`. Later the kernel would refuse that.
stripTypeScriptTypes("if (a) b; else c;");

const SOURCE_MAP = "//# sourceMappingURL=data:application/json;base64,";

/** Where a line break would change the meaning. */
const NO_BREAK_AFTER = /^(return|throw|yield|break|continue|async)$/;
const NO_BREAK_BEFORE = /^(\+\+\/--|=>|template|invalidTemplate)$/;

/**
 * Returns JavaScript with the same line numbers. Most types are just blanked out; enums and the like need a rewrite.
 */
export function stripTypes(code: string): string {
  try {
    return stripTypeScriptTypes(code);
  } catch {
    return rewrite(code);
  }
}

function rewrite(code: string): string {
  let output: string;
  try {
    output = stripTypeScriptTypes(code, { mode: "transform", sourceMap: true });
  } catch (error) {
    const { message } = error as Error;
    const line = Number(/\.ts:(\d+):\d+/.exec(message)?.[1] ?? 1);
    throw new ScriptSyntaxError(message.replace(/^SyntaxError: |\n.*/gs, ""), line);
  }

  const mapAt = output.lastIndexOf(SOURCE_MAP);
  const { mappings } = JSON.parse(atob(output.slice(mapAt + SOURCE_MAP.length)));
  return realign(output.slice(0, mapAt), decode(mappings));
}

/** Lays generated code out again, with each token on the line that it came from. */
function realign(source: string, mappings: SourceMapMappings): string {
  const tokens: Token[] = [];
  parseScript(source, tokens);

  let aligned = "";
  let line = 0;
  let previous = { text: "", end: 0, isTemplate: false };

  for (const { start, end, loc, type } of tokens) {
    const text = source.slice(start, end);
    const origin = mappings[loc!.start.line - 1]?.find(([column]) => column === loc!.start.column)?.[2] ?? line;
    const mayBreak = !previous.isTemplate && !NO_BREAK_AFTER.test(previous.text) && !NO_BREAK_BEFORE.test(type.label);
    const breaks = mayBreak ? Math.max(origin - line, 0) : 0;

    aligned += "\n".repeat(breaks) + (start > previous.end ? " " : "") + text;
    line += breaks + loc!.end.line - loc!.start.line;
    previous = { text, end, isTemplate: /template/i.test(type.label) };
  }
  return aligned;
}
