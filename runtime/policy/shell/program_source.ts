import { nameSet, nameTable } from "./names.ts";
import { Options } from "./options.ts";
import type { SimpleCommand } from "./step.ts";

/** Where a shell or an interpreter gets the program that it runs, and the arguments that the program is given. */
export type ProgramSource =
  | { from: "argument"; code: string; scriptName?: string; args: string[] }
  | { from: "file"; path: string; args: string[] }
  | { from: "stdin"; args: string[] };

interface Interpreter {
  /** Options whose value is the program. */
  inline: string;
  valued?: string;
  /** Options with which it runs no program of the caller's. */
  other?: string;
}

export const SHELLS = nameSet("sh bash rbash dash ash zsh ksh mksh yash csh tcsh fish source .");

const INTERPRETERS = nameTable<Interpreter>({
  "python pypy ipython": { inline: "-c", valued: "-W -X -m", other: "-m -V --version" },
  "node nodejs bun tsx ts-node deno": {
    inline: "-e --eval -p --print",
    valued: "-r --require --import --input-type --config",
    other: "-v --version --check",
  },
  "perl": { inline: "-e -E", valued: "-I -M -m -F", other: "-v" },
  "ruby": { inline: "-e", valued: "-I -r", other: "-v --version" },
  "php": { inline: "-r -R", valued: "-d -c", other: "-v -l" },
  "lua luajit rscript julia osascript tclsh": { inline: "-e" },
  "pwsh powershell": { inline: "-c" },
});

/** These programs take a file of code with `-f`. */
const TAKES_SCRIPT = nameSet("make gmake awk gawk mawk nawk sed");

/** Database clients run their input, unless one of these options gives them something else to run. */
const DATABASE_CLIENTS = nameTable({
  "psql": "-c --command -l --list",
  "mysql mariadb": "-e --execute",
  "sqlite3 duckdb": "-c",
  "mongo mongosh": "--eval",
});

const STDIN = nameSet("- /dev/stdin /dev/fd/0 /proc/self/fd/0");

export function programSource({ name, args }: Pick<SimpleCommand, "name" | "args">): ProgramSource | undefined {
  if (SHELLS.has(name)) return shellSource(args);
  if (TAKES_SCRIPT.has(name) || DATABASE_CLIENTS.has(name)) return scriptSource(name, args);

  const interpreter = INTERPRETERS.get(name);
  if (!interpreter) return undefined;

  const { inline, valued = "", other = "" } = interpreter;
  const hasVerb = (name === "deno" || name === "bun") && args[0] === "run";
  const options = new Options(args.slice(Number(hasVerb)), { valued: `${inline} ${valued}`, ordered: true });

  if (name === "deno" && args[0] === "eval") return { from: "argument", code: args.at(-1) ?? "", args: [] };
  if (options.has(inline)) return { from: "argument", code: options.values(inline).join("\n"), args: options.operands };
  return options.has(other) ? undefined : fileOrStdin(options.operands);
}

function shellSource(args: string[]): ProgramSource | undefined {
  // "+x" turns an option off, and a lone "-" before an operand ends the options.
  const firstDash = args.length > 1 && args[0] === "-" ? ["--", ...args.slice(1)] : args;
  const dashed = firstDash.map((arg) => /^\+[a-zA-Z]+$/.test(arg) ? `-${arg.slice(1).replace("n", "x")}` : arg);
  const options = new Options(dashed, { valued: "-o -O --rcfile --init-file", ordered: true });
  const [first = "", ...rest] = options.operands;

  if (options.has("-c --command")) return { from: "argument", code: first, scriptName: rest[0], args: rest.slice(1) };
  if (options.has("-n --version --help")) return undefined;
  return options.has("-s") ? { from: "stdin", args: options.operands } : fileOrStdin(options.operands);
}

function scriptSource(name: string, args: string[]): ProgramSource | undefined {
  const files = "-f --file --makefile";
  const options = new Options(args, { valued: `${files} -F -v -e -d -h -p -u -U` });
  if (options.has(files)) return fileOrStdin(options.values(files).slice(0, 1));

  const inline = DATABASE_CLIENTS.get(name);
  const hasStatement = name === "sqlite3" && options.operands.length > 1;
  return inline === undefined || options.has(inline) || hasStatement ? undefined : { from: "stdin", args: [] };
}

function fileOrStdin([path = "-", ...args]: string[]): ProgramSource {
  return STDIN.has(path) ? { from: "stdin", args } : { from: "file", path, args };
}
