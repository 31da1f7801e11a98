/** What can be learnt from a Python script's text before it runs. */

const STRING_OR_COMMENT = /#.*|("""|''')(?:\\[^]|[^\\])*?(?:\1|$)|(["'])(?:\\[^]|[^\\\n])*?(?:\2|(?=\n)|$)/g;

const IMPORT = /(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import\b[ \t]*(\([^)]*|.*)|import[ \t]+([\w., \t]+))/gm;
const IMPORTS_BY_NAME = /\b(import_module|__import__|find_spec)\b/;
const SEARCH_PATH_CHANGE = /\bsys\.path\.(?:insert|append)\(.*/g;
const SHORT_STRING = /["']([\w./-]{1,100})["']/g;

const RUNS_FILES = /\b(exec|run_path|spec_from_file_location)\(/;
const RUNS_PYTHON = /\bsys\.executable\b(?!\W+-m\W+pip\b)/;
const RUNS_INLINE_PYTHON = /\bsys\.executable\W+-c\b/;

export interface Imports {
  /** Dotted names. For `from a import b`, both `a` and `a.b`. A relative one starts with dots. */
  modules: string[];
  /** Folders that it seems to add to `sys.path`. */
  searchPaths: string[];
}

export function importsOf(source: string): Imports {
  const code = withoutText(source).replace(/\\\r?\n/g, " ");
  const modules = modulesIn(code);

  // Such a script gives the names of modules as strings, perhaps in a list that it goes through.
  if (IMPORTS_BY_NAME.test(code)) modules.push(...stringsIn(source).filter((text) => /^\w[\w.]*$/.test(text)));

  const files = stringsIn(source).flatMap((text) => /^(?:\.\/)?(\w[\w/-]*)\.py$/.exec(text)?.[1] ?? []);
  const runsText = RUNS_INLINE_PYTHON.test(source) || files.some((stem) => modules.includes(stem));
  if (runsText) modules.push(...modulesIn(source.replace(/\\n|["']/g, "\n")));
  if (RUNS_FILES.test(code)) modules.push(...files.map((stem) => `.${stem.replaceAll("/", ".")}`));

  const searchPaths = Array.from(source.matchAll(SEARCH_PATH_CHANGE), ([line]) => stringsIn(line).join("/"));
  return { modules, searchPaths };
}

/** Whether it starts `sys.executable`, other than for pip. `inline` is for code that it passes with `-c`. */
export function startsOwnPython(source: string, { inline = false } = {}): boolean {
  return (inline ? RUNS_INLINE_PYTHON : RUNS_PYTHON).test(source);
}

/** pytest looks at every folder above the workspace, and imports test files that the script's text does not show. */
export function runsPytest(source: string): boolean {
  return source.includes("pytest.main(") && withoutText(source).includes("pytest.main(");
}

/** Whether it starts Python processes, which the sandbox cannot do. */
export function startsProcesses(source: string): boolean {
  if (!source.includes("Process") && !source.includes("multiprocessing")) return false;

  const code = withoutText(source);
  return /\bProcessPoolExecutor\s*\(/.test(code) ||
    /\bmultiprocessing\b(?!\.dummy)/.test(code) && /\b(Pool|Process)\s*\(/.test(code);
}

/** Replaces strings and comments with spaces, so that all else keeps its position. */
export function withoutText(source: string): string {
  return source.replace(STRING_OR_COMMENT, (text) => text.replace(/[^\r\n]/g, " "));
}

function modulesIn(code: string): string[] {
  const namesIn = (list: string) => list.split(",").flatMap((part) => /[\w.]+/.exec(part) ?? []);

  return Array.from(code.matchAll(IMPORT)).flatMap(([, from, members = "", names = ""]) =>
    from ? [from, ...namesIn(members).map((name) => from.replace(/\w$/, "$&.") + name)] : namesIn(names)
  );
}

function stringsIn(source: string): string[] {
  return Array.from(source.matchAll(SHORT_STRING), ([, text]) => text!);
}
