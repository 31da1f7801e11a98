/** A table whose keys each list several names, as in `{ "rm unlink": … }`. A name may have one row only. */
export function nameTable<Row>(rows: Record<string, Row>): ReadonlyMap<string, Row> {
  return new Map(Object.entries(rows).flatMap(([names, row]) => names.split(" ").map((name) => [name, row] as const)));
}

export function nameSet(...lists: string[]): ReadonlySet<string> {
  return new Set(lists.flatMap((names) => names.split(" ")));
}

const SYSTEM_FOLDER = /^(\/usr(\/local)?|\/opt\/homebrew)?\/s?bin\/[^/]+$/;
const VERSIONED = /^(python|pypy|perl|ruby|php|lua|pip|bash|zsh|ksh)[\d.-]+$/;
const GNU_ON_MACOS = /^g(rm|dd|find|xargs|sed|chmod|chown|cp|mv|tee|shred|timeout|env|nice|tar|truncate)$/;

/** Normalises a program's path to the name that the tables use. */
export function programName(path: string): string {
  return fileName(path).toLowerCase().replace(VERSIONED, "$1").replace(GNU_ON_MACOS, "$1").replace(/^mkfs\..*/, "mkfs");
}

export function fileName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** `ls` and `/bin/ls` are the system's program, but `./evil/ls` is not. */
export function isSystemProgram(path: string): boolean {
  return !path.includes("/") || SYSTEM_FOLDER.test(path);
}
