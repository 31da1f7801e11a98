import { stripTypeScriptTypes } from "node:module";
import { decode } from "@jridgewell/sourcemap-codec";
import { ScriptSyntaxError } from "./script_error.ts";

export interface MappedSource {
  source: string;
  /** The line of the script that a line of `source` came from. Both count from 1. */
  originalLine(line: number): number;
}

const SOURCE_MAP = "//# sourceMappingURL=data:application/json;base64,";

/** Blanking out types keeps every position. Only enums and the like need their code rewritten. */
export function stripTypes(code: string): MappedSource {
  try {
    return { source: stripTypeScriptTypes(code), originalLine: (line) => line };
  } catch {
    return rewrite(code);
  }
}

function rewrite(code: string): MappedSource {
  let output: string;
  try {
    output = stripTypeScriptTypes(code, { mode: "transform", sourceMap: true });
  } catch (error) {
    const { message } = error as Error;
    const line = Number(/\.ts:(\d+):\d+/.exec(message)?.[1] ?? 1);
    throw new ScriptSyntaxError(message.replace(/^SyntaxError: |\n.*/gs, ""), line);
  }

  const mapAt = output.lastIndexOf(SOURCE_MAP);
  const lines = decode(JSON.parse(atob(output.slice(mapAt + SOURCE_MAP.length))).mappings);
  return { source: output.slice(0, mapAt), originalLine: (line) => (lines[line - 1]?.[0]?.[2] ?? line - 1) + 1 };
}
