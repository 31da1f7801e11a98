import { dirname } from "node:path";
import { hasWildcard } from "../../patterns.ts";
import { isSystemProgram, nameSet, nameTable, programName } from "../names.ts";
import { Options } from "../options.ts";
import { resolvePath } from "../paths.ts";
import { findSearch, transferOf } from "../program_args.ts";
import { type ProgramSource, programSource, SHELLS } from "../program_source.ts";
import { DOWNLOADED, FOUND, isKnown, PROCESSES, type SimpleCommand, type Step, UNKNOWN, type Word } from "../step.ts";
import { writtenFiles } from "../written_files.ts";
import type { Budget, WalkContext } from "./context.ts";
import type { ShellState } from "./shell_state.ts";
import { unwrap, type Unwrapped } from "./unwrap.ts";

export interface Walk {
  state: ShellState;
  budget: Budget;
  steps: Step[];
  /** Parses and walks shell code, and returns what it prints. */
  script(code: string, context: WalkContext): string;
}

const ASSIGNMENT = /^([A-Za-z_][\w%]*)(\+?)=(.*)$/s;
const DECLARES = nameSet("export declare typeset local readonly");
const SOURCES = nameSet("source .");
const OTHER_LANGUAGE = /^#!(?!.*sh\b)/;
const EXPANSION_AS_CODE = /^"?[$`](?!')/;

/** Walks a simple command and everything that it runs, and records its effects on the shell's state. */
export class CallWalker {
  readonly #walk: Walk;
  readonly #state: ShellState;

  constructor(walk: Walk) {
    this.#walk = walk;
    this.#state = walk.state;
  }

  /** Returns what the command prints. */
  call(words: Word[], context: WalkContext): string {
    return this.#walk.budget.descend(() => this.#call(words, context));
  }

  assign(text: string, name: string, value: string, { appends = false, forOneCommand = false } = {}): void {
    const whole = appends ? (this.#state.variable(name) ?? `\${${name}}`) + value : value;
    this.#walk.budget.spend(whole.length);

    const commandFolders = forOneCommand ? this.#state.folders : undefined;
    this.#walk.steps.push({ kind: "assignment", text, name, value: whole, commandFolders });
    this.#state.assign(name, whole);
  }

  #call(words: Word[], context: WalkContext): string {
    const [program, ...rest] = words;
    if (!program) return "";

    const text = words.map((word) => word.text).join(" ");
    for (const folder of this.#state.folders) this.#walk.budget.spend(words.length * folder.length);
    for (const word of words) this.#walk.budget.spend(word.value.length);

    const command: SimpleCommand = {
      name: programName(program.value),
      args: rest.map((word) => word.value),
      words,
      stdin: context.stdin,
      readsFile: context.readsFile === true,
      folders: this.#state.folders,
      inBulk: context.inBulk === true,
    };
    const source = programSource(command);
    const unwrapped = this.#unwrapShell(command, source) ?? unwrap(command);
    const runsOthers = Boolean(unwrapped.commands?.length || unwrapped.scripts?.length);

    this.#walk.steps.push({
      kind: "command",
      text,
      command: { ...command, args: unwrapped.args },
      wraps: runsOthers && !unwrapped.hasOwnEffects && isSystemProgram(program.value),
      hasComputedName: isComputed(program),
    });

    // A variable such as $SUDO may be empty or name a wrapper.
    if (/^(\$\{\w+\})?$/.test(program.value) && rest[0]?.computed === false) this.call(rest, context);
    if (this.#runsDownload(command, source)) this.#addCodeObstacle(DOWNLOADED, text);
    if (runsOthers && buildsCode(command, source)) this.#addCodeObstacle(command.args.join(" "), text);

    if (runsOthers) {
      const output = this.#runInner(unwrapped, source, context, text);
      if (command.name !== "find") return command.name === "ssh" ? DOWNLOADED : output;
    }
    return this.#applyEffects(command);
  }

  /** A shell counts as a wrapper when the code that it is given can be seen. */
  #unwrapShell(command: SimpleCommand, source: ProgramSource | undefined): Unwrapped | undefined {
    const { name, args, stdin } = command;
    const path = source?.from === "file" ? source.path : command.words[0]?.value ?? "";
    const sameShell = SOURCES.has(name);
    if (source && !SHELLS.has(name)) return undefined;

    if (source?.from === "argument") return { args: args.filter((arg) => arg !== source.code), scripts: [source.code] };
    if (source?.from === "stdin") return stdin === undefined ? undefined : { args, scripts: [stdin], sameShell };

    // A generated file is opaque, like one that already existed. A pipe is different: it is computed code, which asks.
    const code = source || path.includes("/") ? this.#state.read(path) : undefined;
    if (code === undefined || OTHER_LANGUAGE.test(code)) return undefined;
    if (code.startsWith(UNKNOWN) && !this.#state.isPipe(path)) return undefined;
    return { args, scripts: [code], sameShell, hasOwnEffects: true };
  }

  #runsDownload({ name, words, stdin }: SimpleCommand, source: ProgramSource | undefined): boolean {
    const program = words[0]?.value ?? "";
    if (/\.(py|[jt]s|sh)$/.test(program) && this.#state.read(program) === DOWNLOADED) return true;
    if (!source || SHELLS.has(name)) return false;
    if (source.from === "stdin") return stdin?.includes(DOWNLOADED) === true;
    if (source.from === "file") return /^https?:/.test(source.path) || this.#state.read(source.path) === DOWNLOADED;

    const evaluatesInput = /\b(exec|eval)\b(?<!\.exec)/.test(source.code) && stdin?.includes(DOWNLOADED) === true;
    return evaluatesInput || source.code.includes(DOWNLOADED);
  }

  #runInner(unwrapped: Unwrapped, source: ProgramSource | undefined, outer: WalkContext, text: string): string {
    const { commands = [], scripts = [], folder, inBulk, sameShell } = unwrapped;
    const context = inBulk ? { ...outer, inBulk, stdin: undefined } : outer;

    const run = () => {
      if (folder !== undefined) this.#state.enter(folder);
      if (source?.from === "argument") this.#state.assign("0", source.scriptName ?? UNKNOWN);
      this.#state.assignArguments(source?.args ?? []);

      const outputs = commands.map((words) => this.call(this.#takeAssignments(words), context));
      for (const code of scripts) {
        const isOpaque = code.trim() === DOWNLOADED || code.trim() === UNKNOWN;
        if (isOpaque || code.includes(DOWNLOADED)) this.#addCodeObstacle(code, text);
        if (isOpaque) continue;

        outputs.push(this.#walk.script(code, code === outer.stdin ? { ...context, stdin: undefined } : context));
      }
      return outputs.join("");
    };

    return sameShell ? run() : this.#state.inSubshell(run);
  }

  /** Records leading assignments, as after `env` or `sudo`, and returns the remaining words. */
  #takeAssignments(words: Word[]): Word[] {
    const start = words.findIndex((word) => !this.#assignWord(word, { forOneCommand: true }));
    return start < 0 ? [] : words.slice(start);
  }

  #assignWord({ text, value: whole }: Word, { forOneCommand = false } = {}): boolean {
    const [, name, plus, value = ""] = ASSIGNMENT.exec(whole) ?? [];
    if (name !== undefined) this.assign(text, name, value, { appends: plus === "+", forOneCommand });
    return name !== undefined;
  }

  #applyEffects(command: SimpleCommand): string {
    const { name, args, words, stdin } = command;
    const output = outputOf(command, this.#state);
    this.#walk.budget.spend(output.length);

    if (DECLARES.has(name)) words.slice(1).forEach((word) => this.#assignWord(word));
    if (name === "set" && args[0] === "--") this.#state.assignArguments(args.slice(1));
    if (name === "popd") this.#state.enter(UNKNOWN);

    if (name === "cd" || name === "pushd") {
      const [folder = this.#state.variable("HOME") ?? UNKNOWN] = new Options(args).operands;
      this.#state.enter(folder === "-" ? UNKNOWN : folder);
    }

    if (name === "read") {
      const { operands } = new Options(args, { valued: "-d -n -N -p -t -u" });
      for (const variable of operands) this.#state.assign(variable, stdin?.split("\n", 1)[0] || UNKNOWN);
    }

    if (output.includes(DOWNLOADED) || name === "tee") {
      for (const file of writtenFiles(command)) this.#state.write(file, output);
    }
    return output;
  }

  #addCodeObstacle(code: string, text: string): void {
    const obstacle = code.includes(DOWNLOADED) ? "downloaded-code" : "computed-code";
    this.#walk.steps.push({ kind: "obstacle", text, obstacle });
  }
}

function isComputed({ value, computed }: Word): boolean {
  return computed || !isKnown(value) || hasWildcard(value);
}

/** `sh -c "$x"` has a computed command name, even if the walk has a guess at the value. */
function buildsCode({ name, words, stdin }: SimpleCommand, source: ProgramSource | undefined): boolean {
  if (name === "eval") return words.some((word) => word.computed);
  if (source?.from === "stdin") return stdin?.includes(FOUND) === true;

  const code = source?.from === "argument" ? words.find((word) => word.value === source.code) : undefined;
  return code !== undefined && code.computed && EXPANSION_AS_CODE.test(code.text);
}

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

/** Guesses what a command prints. Output derived from a download or a process list keeps that marker. */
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
