import { dirname } from "node:path";
import { findSearch } from "../find_search.ts";
import { hasWildcard } from "../matches_wildcard.ts";
import { nameSet, nameTable } from "../name_table.ts";
import { Options } from "../options.ts";
import { resolvePath } from "../resolve_path.ts";
import { DOWNLOADED, isKnown, PROCESSES, type SimpleCommand, UNKNOWN } from "../step.ts";
import { transferOf } from "../transfers.ts";
import type { ShellState } from "./shell_state.ts";

const RECEIVERS = nameSet("nc ncat netcat socat telnet lynx w3m links");
const ESCAPES = new Map([["n", "\n"], ["t", "\t"], ["0", "\n"], ["\\", "\\"]]);

const PRINTERS = nameTable<(command: SimpleCommand, state: ShellState) => string | undefined>({
  "cd pushd popd export set true : sleep": () => "",
  "echo": ({ args }) => `${unescape(args.join(" ").replace(/^(-[neE]+ )+/, ""))}\n`,
  "printf": ({ args }) => printf(args[0] === "--" ? args.slice(1) : args),
  "pwd": ({ folders }) => folders.at(-1),
  "tee": ({ stdin }) => stdin,
  "cat sort": ({ args, stdin }, state) => {
    const { operands } = new Options(args);
    if (operands.length === 0) return stdin;
    return operands.map((file) => (file === "-" ? stdin : state.read(file)) ?? UNKNOWN).join("");
  },
  "find": ({ args }) => findSearch(args).matches.join("\n"),
  "ls": ({ args }) => {
    const options = new Options(args);
    if (options.has("-d")) return options.operands.join("\n");
    return options.operands.some(hasWildcard) ? undefined : "*";
  },
  "pgrep pidof ps": () => PROCESSES,
  "which": ({ args }) => args.at(-1),
  "command type": ({ args }) => /^-[vpP]$/.test(args[0] ?? "") ? args.at(-1) : undefined,
  "realpath readlink": ({ args, folders }) => resolvePath(args.at(-1) ?? "", folders).at(-1),
  "dirname": ({ args: [path = UNKNOWN] }) => isKnown(path) ? dirname(path) : undefined,
});

/** What a command prints, as far as its words tell. Whatever is made from a download or a process list counts as one. */
export function outputOf(command: SimpleCommand, state: ShellState): string {
  if (transferOf(command) || RECEIVERS.has(command.name)) return DOWNLOADED;

  const printed = PRINTERS.get(command.name)?.(command, state);
  if (printed !== undefined) return printed;

  const inputs = [command.stdin, ...command.args.map((arg) => state.read(arg))];
  return [DOWNLOADED, PROCESSES].find((origin) => inputs.some((input) => input?.includes(origin))) ?? UNKNOWN;
}

function printf([format = "", ...values]: string[]): string {
  const rest = values.values();
  const first = unescape(format).replace(/%[-\d.]{0,9}[a-z]/g, () => rest.next().value ?? "");
  return [first, ...rest].join("\n");
}

/** Codes such as `\x72` can spell anything, and are left unknown. */
function unescape(text: string): string {
  return text.replace(/\\(x\w\w|\d{3,4}|[nt0\\])/g, (_, code: string) => ESCAPES.get(code) ?? UNKNOWN);
}
