import { stop, transform, type TransformFailure, type TransformOptions } from "esbuild";
import { MissingModuleError } from "./requirements.ts";

const OPTIONS: TransformOptions = {
  format: "cjs",
  // This renames an ES module's own variable called `exports`.
  platform: "node",
  // QuickJS has all of this syntax, and esbuild rewrites what is newer, such as `using` and decorators.
  target: "es2024",
  supported: { "dynamic-import": false },
  define: { "import.meta": "__importMeta" },
  // Names are kept, because errors and `console.log` show them.
  minifyWhitespace: true,
  legalComments: "none",
  logLevel: "silent",
};

/** esbuild prints every call with a constant argument like this. A match inside a string does no harm. */
const REQUIRE_CALL = /\brequire\("([^"\\]+)"\)/g;

export interface Converted {
  /** The body of a CommonJS module. */
  code: string;
  isEsm: boolean;
  /** What it is seen to import. */
  specifiers: string[];
}

let openConverters = 0;

/** Turns files into CommonJS. esbuild is given only their text, and its process lasts while any converter is open. */
export class Converter implements AsyncDisposable {
  constructor() {
    openConverters++;
  }

  async convert(name: string, source: string, isDeclaredEsm: boolean): Promise<Converted> {
    if (name.endsWith(".json")) {
      return { code: `module.exports=JSON.parse(${JSON.stringify(source)})`, isEsm: false, specifiers: [] };
    }

    const { code } = await transform(source.replace(/^#!.*/, ""), OPTIONS).catch((error: TransformFailure) => {
      if (!error.errors?.[0]?.location) throw error;
      throw new MissingModuleError(
        `${name} cannot be loaded: ${error.errors[0].text}. Use another version or package.`,
      );
    });

    const isEsm = isDeclaredEsm || code.includes("__toCommonJS(") && !source.includes("__toCommonJS(");
    const specifiers = [...new Set(Array.from(code.matchAll(REQUIRE_CALL), ([, specifier]) => specifier!))];
    return { code: isEsm ? `"use strict";${code}` : code, isEsm, specifiers };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (--openConverters === 0) await stop();
  }
}
