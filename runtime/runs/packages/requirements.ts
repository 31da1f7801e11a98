/** Finds the packages that a Python script names in its own text. */

import { isPackageOf, normalizeName, packageNameOf } from "../../sandbox/packages/names.ts";
import { isWellKnownPackage, wellKnownPackageOf } from "../../sandbox/packages/well_known.ts";
import type { Script } from "../script.ts";
import { requirementsOfCommand, withUsualName } from "./pip_commands.ts";
import { importsOf, withoutText } from "./python_source.ts";

const SCRIPT_HEADER = /^\uFEFF?# \/\/\/ script[ \t]*\r?\n((?:#.*\r?\n)+?)# \/\/\/[ \t]*$/m;
const MATPLOTLIB_LINE = /^(\uFEFF?[ \t]*)%matplotlib\b.*/gm;
const PIP_LINE = /^(\uFEFF?[ \t]*)[!%]?(?=[\w{ ].{0,30}\binstall\b).*/gm;

const LIST_CALL = /\[\s*(?=sys\.executable|["'](?:python|pip))((?:"[^"\n]*"|'[^'\n]*'|[^\]"']){1,500})\]/g;
const SHELL_CALL = /\b(?:system|run|call|check_call|check_output|Popen)\(\s*f?(["'])(.*?)\1/g;
const STRING = /"([^"\n]*)"|'([^'\n]*)'/g;
const PLAIN_REQUIREMENT = /^(?!.*\.(?:whl|gz|zip)$)[a-z\d][\w.-]*(?:\[[\w,-]+\])?(?:[<>=!~]=?[\w.*,<>=!~]+)?$/i;

/**
 * Adds to `packages` the requirements in a PEP 723 header, in a notebook's `!pip install` lines and in calls of pip. The
 * lines become `pass`, as a `%matplotlib` line does. One with an option that would change what is installed is left as
 * it is, and so fails as a syntax error. `pipCanInstall` says that the terminal's own pip could do the work.
 */
export function withRequirements(script: Script, pipCanInstall: boolean): Script {
  const { code: source, language, packages = [] } = script;
  if (language !== "python" || !/\bpip3?\b|# \/\/\/|%matplotlib/.test(source)) return script;

  const masked = withoutText(source);
  const requirements = headerRequirements(source);
  let code = source;

  const skip = ({ 0: { length }, 1: indent, index }: RegExpExecArray) => {
    code = code.slice(0, index) + `${indent}pass`.padEnd(length) + code.slice(index + length);
  };
  masked.matchAll(MATPLOTLIB_LINE).forEach(skip);

  for (const line of masked.matchAll(PIP_LINE)) {
    const named = requirementsOfCommand(source.slice(line.index, line.index + line[0].length).replace(/^\s*[!%]/, ""));
    if (!named) continue;

    requirements.push(...named.filter((word) => !word.includes("{")));
    skip(line);
  }

  // There, such a call is often a fallback for a package that the machine has.
  if (script.engine !== "native") requirements.push(...calledRequirements(source, masked, pipCanInstall));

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

/** What the script has pip install for itself, rather than for the terminal's Python. */
function calledRequirements(source: string, masked: string, pipCanInstall: boolean): string[] {
  const inCode = (pattern: RegExp) => Array.from(source.matchAll(pattern)).filter(({ index }) => masked[index] !== " ");
  const quoted = (word: string) => /^[\w-]+$/.test(word) ? word : `"${word}"`;
  const commands = [
    ...inCode(SHELL_CALL).map(([, , command]) => command!),
    ...inCode(LIST_CALL).map(([, list]) =>
      [...list!.startsWith("sys.") ? ["{sys.executable}"] : [], ...stringsIn(list!).map(quoted)].join(" ")
    ),
  ];

  const requirements = [];
  let isOwnPip = false;
  for (const command of commands) {
    const given = requirementsOfCommand(command);
    if (!given) continue;

    // Names that are held in variables are somewhere among the script's strings.
    const isComputed = given.length === 0 && !/install.*\bpip\b/.test(command) || command.includes("{", 1);
    const guessed = isComputed ? stringsIn(source).map(withUsualName).filter(isWellKnown) : [];
    requirements.push(...[...given, ...guessed].filter((word) => PLAIN_REQUIREMENT.test(word)));
    isOwnPip ||= command.startsWith("{sys.executable}");
  }
  if (requirements.length === 0 || isOwnPip && !pipCanInstall) return requirements;

  const modules = importsOf(source).modules.map((module) => module.split(".")[0]!);
  const isImported = (entry: string) =>
    modules.some((module) =>
      [wellKnownPackageOf(module), normalizeName(module)].includes(packageNameOf(entry)) || isPackageOf(entry, module)
    );
  return requirements.some(isImported) ? requirements : [];
}

function isWellKnown(requirement: string): boolean {
  return isWellKnownPackage(packageNameOf(requirement));
}

function stringsIn(source: string): string[] {
  return Array.from(source.matchAll(STRING), ([, doubleQuoted, singleQuoted]) => doubleQuoted ?? singleQuoted!);
}
