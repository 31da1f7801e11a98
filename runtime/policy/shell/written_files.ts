import { basename } from "node:path";
import { nameTable } from "./names.ts";
import { Options } from "./options.ts";
import { findSearch, tarOptions, transferOf } from "./program_args.ts";
import type { SimpleCommand } from "./step.ts";

type Reader = (args: string[]) => string[];

export const RSYNC_SYNTAX = {
  valued: "-e --rsh --exclude --include --exclude-from --include-from --files-from -f --filter --rsync-path --chmod " +
    "--chown --port --bwlimit --timeout --log-file --link-dest --backup-dir --suffix --max-size --min-size -T",
  plain: "--backup --links",
};

export const SCP_SYNTAX = { valued: "-P -i -o -F -J -l -c -S" };

const TARGET_FOLDER = "-t --target-directory";
const COPY_SYNTAX = { valued: `${TARGET_FOLDER} -S --suffix -m --mode -o --owner -g --group` };

/** The command `w FILE`, or that flag of `s`. */
const SED_WRITE = /(?:^(?:-[a-zA-Z]*e|--expression=)?|[;{!$\d/|#,])[gpiI ]{0,4}[wW][ \t]+(\S.*)/gm;
const AWK_WRITE = />\s*"([^"]+)"/g;

const WRITERS = nameTable<Reader>({
  "tee sponge rm unlink rmdir mkdir mkfifo mknod srm trash vi vim nvim nano emacs ed ex dos2unix": operands(),
  "touch truncate": operands("-r --reference -d -t -s --size"),
  "shred": operands("-n -s --random-source"),
  "chmod chown chgrp chattr chflags setfacl": operands(),
  "gzip bzip2 xz zstd gunzip": (args) => new Options(args).has("-c --stdout -l -t") ? [] : operands()(args),
  "cp install": (args) => destinations(new Options(args, COPY_SYNTAX)),
  "ln": (args) => destinations(new Options(operands()(args).length === 1 ? [...args, "."] : args, COPY_SYNTAX)),
  "mv": (args) => [...destinations(new Options(args, COPY_SYNTAX)), ...operands(COPY_SYNTAX.valued)(args)],
  "rsync": (args) => destinations(new Options(args, RSYNC_SYNTAX)),
  "scp": (args) => destinations(new Options(args, SCP_SYNTAX)),
  "dd dcfldd dc3dd": (args) => args.filter((arg) => arg.startsWith("of=")).map((arg) => arg.slice(3)),
  "ddrescue uniq": (args) => operands()(args).slice(1, 2),
  "sed": (args) => [...editedInPlace("-e --expression -f --file")(args), ...captured(SED_WRITE, args)],
  "perl ruby": editedInPlace("-e -E -M -m -I"),
  "awk gawk": (args) => [
    ...args.includes("inplace") ? operands("-i -v -F")(args).slice(1) : [],
    ...captured(AWK_WRITE, args),
  ],
  "sort shuf iconv pv base64 gpg time": valuesOf("-o --output"),
  "patch": (args) => operands("-i -p")(args).slice(0, 1),
  "unzip": valuesOf("-d"),
  "tar": archived,
  "find": (args) => {
    const { deletes, matches } = findSearch(args);
    return [...deletes ? matches : [], ...args.filter((_, index) => /^-f(print[0f]?|ls)$/.test(args[index - 1] ?? ""))];
  },
});

/** The files that a command would create, change or remove, as its arguments name them. */
export function writtenFiles(command: SimpleCommand): string[] {
  return transferOf(command)?.savesTo ?? WRITERS.get(command.name)?.(command.args) ?? [];
}

function operands(valued?: string): Reader {
  return (args) => new Options(args, { valued }).operands;
}

function valuesOf(valued: string): Reader {
  return (args) => new Options(args, { valued }).values(valued);
}

function captured(pattern: RegExp, args: string[]): string[] {
  return args.flatMap((arg) => Array.from(arg.matchAll(pattern), ([, file = ""]) => file));
}

/** The destination may be a folder, so each source's name inside it counts too. */
function destinations(options: Options): string[] {
  const sources = [...options.operands];
  const destination = options.values(TARGET_FOLDER)[0] ?? sources.pop();
  if (destination === undefined || sources.length === 0) return [];
  if (/^\/dev\/[^/]+$/.test(destination)) return [destination];

  return [destination, ...sources.map((source) => `${destination}/${basename(source)}`)];
}

function editedInPlace(program: string): Reader {
  return (args) => {
    // What follows -i in the same word is a suffix for the backup, not more flags.
    const options = new Options(args.map((arg) => arg.replace(/^(-[a-dg-hj-zE]*i).+/, "$1")), { valued: program });
    if (!options.has("-i --in-place")) return [];

    return options.operands.filter((operand) => operand !== "").slice(options.has(program) ? 0 : 1);
  };
}

function archived(args: string[]): string[] {
  const options = tarOptions(args);
  if (options.has("-x --extract")) return options.values("-C --directory");

  return options.has("-c --create -r --append -u --update") ? options.values("-f --file") : [];
}
