/** What can be learnt from a Python script's text before it runs. */

import type { Script } from "../script.ts";

const STRING_OR_COMMENT = /#.*|("""|''')(?:\\[^]|[^\\])*?(?:\1|$)|(["'])(?:\\[^]|[^\\\n])*?(?:\2|(?=\n)|$)/g;

const IMPORT = /(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import\b[ \t]*(\([^)]*|.*)|import[ \t]+([\w., \t]+))/gm;
const IMPORTS_BY_NAME = /\b(import_module|__import__|find_spec)\b/;
const SEARCH_PATH_CHANGE = /\bsys\.path\.(?:insert|append)\(.*/g;
const SHORT_STRING = /["']([\w./-]{1,100})["']/g;

const PIP_LINE = /^([ \t]*)[!%][ \t]*(?:python3?[ \t]+-m[ \t]+|uv[ \t]+)?pip3?[ \t]+(?:-q[ \t]+)?install\b.*/gm;
const MATPLOTLIB_LINE = /^([ \t]*)%matplotlib\b.*/gm;
const PIP_SWITCH = /^(-[qUv]+|--(quiet|upgrade|user|break-system-packages|no-cache-dir|no-input|system))$/;
const SCRIPT_HEADER = /^\uFEFF?# \/\/\/ script[ \t]*\r?\n((?:#.*\r?\n)+?)# \/\/\/[ \t]*$/m;

export interface Imports {
  /** Dotted names. For `from a import b`, both `a` and `a.b`. A relative one starts with dots. */
  modules: string[];
  /** Folders that it seems to add to `sys.path`. */
  searchPaths: string[];
}

export function importsOf(source: string): Imports {
  const code = withoutText(source).replace(/\\\r?\n/g, " ");
  const namesIn = (list: string) => list.split(",").flatMap((part) => /[\w.]+/.exec(part) ?? []);

  const modules = Array.from(code.matchAll(IMPORT)).flatMap(([, from, members = "", names = ""]) =>
    from ? [from, ...namesIn(members).map((name) => from.replace(/\w$/, "$&.") + name)] : namesIn(names)
  );

  // Such a script gives the names of modules as strings, perhaps in a list that it goes through.
  if (IMPORTS_BY_NAME.test(code)) modules.push(...stringsIn(source).filter((text) => /^\w[\w.]*$/.test(text)));

  const searchPaths = Array.from(source.matchAll(SEARCH_PATH_CHANGE), ([line]) => stringsIn(line).join("/"));
  return { modules, searchPaths };
}

/** Whether it starts Python processes, which the sandbox cannot do. */
export function startsProcesses(source: string): boolean {
  if (!source.includes("Process") && !source.includes("multiprocessing")) return false;

  const code = withoutText(source);
  return /\bProcessPoolExecutor\s*\(/.test(code) ||
    /\bmultiprocessing\b(?!\.dummy)/.test(code) && /\b(Pool|Process)\s*\(/.test(code);
}

/**
 * Adds to `packages` the requirements in a PEP 723 header, and in a notebook's `!pip install` lines. Those lines become
 * `pass`. One with an option that would change what is installed is left as it is, and so fails as a syntax error.
 * A `%matplotlib` line becomes `pass` too, since figures are displayed anyway.
 */
export function withRequirements(script: Script): Script {
  const { code: source, language, packages = [] } = script;
  if (language !== "python" || !/pip3?\s|# \/\/\/|%matplotlib/.test(source)) return script;

  const requirements = headerRequirements(source);
  let code = source;

  const skip = ({ 0: { length }, 1: indent, index }: RegExpExecArray) => {
    code = code.slice(0, index) + `${indent}pass`.padEnd(length) + code.slice(index + length);
  };
  withoutText(source).matchAll(MATPLOTLIB_LINE).forEach(skip);

  for (const line of withoutText(source).matchAll(PIP_LINE)) {
    const { 0: { length }, index } = line;
    const [, given = ""] = /install\b(.*?)(?:\s+(?:#|\d?>\s*\/dev\/null).*)?$/.exec(
      source.slice(index, index + length),
    )!;
    const words = Array.from(given.matchAll(/"(.*?)"|'(.*?)'|(\S+)/g), (match) => match[1] ?? match[2] ?? match[3]!);
    const named = words.filter((word) => !PIP_SWITCH.test(word));
    if (named.some((word) => !/^\w/.test(word))) continue;

    requirements.push(...named);
    skip(line);
  }
  return requirements.length === 0
    ? { ...script, code }
    : { ...script, code, packages: [...new Set([...packages, ...requirements])] };
}

function headerRequirements(source: string): string[] {
  const toml = SCRIPT_HEADER.exec(source)?.[1]?.replace(/^# ?/gm, "") ?? "";
  const [, list = ""] = /^\s*dependencies\s*=\s*\[((?:"(?:\\.|[^"\\])*"|'[^']*'|#.*\n|[^\]"'#])*)\]/m.exec(toml) ?? [];

  return Array.from(list.matchAll(/#.*|"((?:\\.|[^"\\])*)"|'([^']*)'/g))
    .flatMap(([, basic, literal]) => basic?.replace(/\\(.)/g, "$1") ?? literal ?? []);
}

/** Replaces strings and comments with spaces, so that all else keeps its position. */
function withoutText(source: string): string {
  return source.replace(STRING_OR_COMMENT, (text) => text.replace(/[^\r\n]/g, " "));
}

function stringsIn(source: string): string[] {
  return Array.from(source.matchAll(SHORT_STRING), ([, text]) => text!);
}
