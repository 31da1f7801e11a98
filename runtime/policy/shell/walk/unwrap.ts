import { quoteIfNeeded } from "../../../lib/shell.ts";
import { nameTable } from "../names.ts";
import { Options } from "../options.ts";
import { findSearch, gitCall } from "../program_args.ts";
import { programSource } from "../program_source.ts";
import { FOUND, isKnown, type SimpleCommand, type Word } from "../step.ts";
import { type Wrapper, WRAPPERS } from "./wrappers.ts";

/** The commands that a command runs. */
export interface Unwrapped {
  /** Its own arguments, without those of the commands that it runs. */
  args: string[];
  commands?: Word[][];
  scripts?: string[];
  folder?: string;
  inBulk?: boolean;
  sameShell?: boolean;
  /** The command has effects of its own, besides running the others. */
  hasOwnEffects?: boolean;
}

const MAX_ITEMS = 32;

/** All home directories are judged alike, so this one stands for any user's. */
const ANOTHER_HOME = "/root";

const XARGS = {
  valued: "-I -J -L -n -P -s -d -E -a -R -S --max-args --max-procs --max-chars --delimiter --arg-file",
  ordered: true,
};
const PARALLEL = { valued: "-j --jobs -n -N -I -a -S --colsep --joblog --timeout --delay --halt", ordered: true };

const SPECIAL = nameTable<(command: SimpleCommand) => Unwrapped>({
  find,
  xargs,
  parallel,
  git,
  "fd fdfind": fd,
  tar: ({ args }) => {
    const valued = "--to-command -I --use-compress-program";
    return { args, scripts: new Options(args, { valued: `${valued} -f -C` }).values(valued), hasOwnEffects: true };
  },
  trap: ({ args }) => {
    const { operands } = new Options(args, { ordered: true });
    return { args: [], scripts: operands.slice(0, -1).slice(0, 1), hasOwnEffects: true };
  },
  alias: ({ args }) => {
    const scripts = args.filter((arg) => arg.includes("=")).map((arg) => arg.slice(arg.indexOf("=") + 1));
    return { args: [], scripts, hasOwnEffects: true };
  },
});

/** Most commands run no other, and get empty lists. The code that a shell is given is left to `programSource`. */
export function unwrap(command: SimpleCommand): Unwrapped {
  for (const subcommands of [0, 1, 2]) {
    const wrapper = WRAPPERS.get([command.name, ...command.args.slice(0, subcommands)].join(":"));
    if (wrapper) return unwrapWith(wrapper, command, subcommands);
  }

  return SPECIAL.get(command.name)?.(command) ??
    { args: command.args, scripts: shellCodeIn(command), hasOwnEffects: true };
}

function unwrapWith(wrapper: Wrapper, { args, words, stdin }: SimpleCommand, subcommands: number): Unwrapped {
  const { valued = "", script = "", folder = "", login = "", inert = "", operands = 0, hasOwnEffects, sameShell } =
    wrapper;
  const syntax = { valued: `${valued} ${script} ${folder}`, ordered: true };

  // Options may come before and after each of its own operands. A lone dash is one too, for env and su.
  let rest = args.slice(subcommands).map((arg) => arg === "-" ? "-i" : arg);
  const groups = Array.from({ length: operands + 1 }, (_, index) => {
    const options = new Options(rest.slice(Math.sign(index)), syntax);
    rest = options.operands;
    return options;
  });
  if (groups.some((options) => options.has(inert))) return { args };

  const inner = lastOf(words, rest.length);
  const code = groups.flatMap((options) => options.values(script));
  const own = args.slice(0, args.length - rest.length).filter((arg) => !code.includes(arg));
  const home = groups.some((options) => options.has(login)) ? ANOTHER_HOME : undefined;
  const common = { args: own, folder: groups[0]?.values(folder)[0] ?? home, hasOwnEffects, sameShell };

  if (code.length > 0) {
    return {
      ...common,
      scripts: [[...code, ...inner.map(({ value }) => quoteIfNeeded(value))].join(" ")],
    };
  }
  if (inner.length === 0) return { ...common, scripts: wrapper.readsInput && stdin ? [stdin] : [] };
  if (wrapper.joins) return { ...common, scripts: [inner.map(({ value }) => value).join(" ")] };
  return { ...common, commands: [inner] };
}

function find({ args, words }: SimpleCommand): Unwrapped {
  const { commands: ranges, matches } = findSearch(args);
  const commands = ranges.flatMap(({ start, end }) => fillIn(words.slice(start + 1, end + 1), "{}", matches));
  const own = args.filter((_, index) => !ranges.some(({ start, end }) => start <= index && index < end));

  return { args: own, commands, inBulk: true, hasOwnEffects: true };
}

function fd({ args, words }: SimpleCommand): Unwrapped {
  const start = args.findIndex((arg) => /^(-[xX]|--exec(-batch)?)$/.test(arg));
  if (start < 0) return { args };

  const commands = [[...words.slice(start + 2), item(FOUND)]];
  return { args: args.slice(0, start), commands, inBulk: true, hasOwnEffects: true };
}

function xargs({ args, words, stdin }: SimpleCommand): Unwrapped {
  const options = new Options(args.map((arg) => arg.replace(/^(-[0rt]*)i(.*)/s, withDefaultPlaceholder)), XARGS);
  const inner = lastOf(words, options.operands.length);
  const own = args.slice(0, args.length - inner.length);
  if (inner.length === 0) return { args };

  const items = itemsOf(options.has("-a --arg-file") ? undefined : stdin);
  const placeholder = options.values("-I -J --replace")[0] ?? (options.has("--replace") ? "{}" : undefined);
  const commands = placeholder ? fillIn(inner, placeholder, items) : [[...inner, ...items.map(item)]];

  return { args: own, commands, inBulk: true };
}

function withDefaultPlaceholder(_: string, flags: string, placeholder: string): string {
  return `${flags}I${placeholder || "{}"}`;
}

function parallel({ args, stdin }: SimpleCommand): Unwrapped {
  const { operands } = new Options(args, PARALLEL);
  const separator = operands.findIndex((operand) => operand.startsWith(":::"));
  const template = operands.slice(0, separator < 0 ? undefined : separator).join(" ");
  const listed = separator < 0 ? undefined : operands.slice(separator + 1);
  const own = args.slice(0, args.length - operands.length);

  if (template === "") return { args: own, scripts: listed ?? [stdin ?? ""] };

  const items = (listed ?? itemsOf(stdin)).slice(0, MAX_ITEMS).map(quoteIfNeeded).join(" ");
  const script = template.includes("{}") ? template.split("{}").join(items) : `${template} ${items}`;
  return { args: own, scripts: [script], inBulk: true };
}

function git({ args: gitArgs }: SimpleCommand): Unwrapped {
  const { subcommand, args, settings } = gitCall(gitArgs);
  const scripts = settings.filter((setting) => /^alias\.[^=]*=!/.test(setting)).map((s) => s.slice(s.indexOf("!") + 1));
  const afterVerb = () => new Options(args.slice(args.findIndex((arg) => arg[0] !== "-") + 1), { ordered: true });

  if (subcommand === "rebase") scripts.push(...new Options(args, { valued: "-x --exec" }).values("-x --exec"));
  if (subcommand === "submodule" && args.includes("foreach")) scripts.push(afterVerb().operands.join(" "));
  if (subcommand === "bisect" && args[0] === "run") scripts.push(afterVerb().operands.map(quoteIfNeeded).join(" "));

  return { args: gitArgs, scripts, hasOwnEffects: true };
}

function itemsOf(input: string | undefined): string[] {
  const items = input?.split(/[\s\0]+/, MAX_ITEMS).filter((item) => item !== "") ?? [];
  return items.length > 0 ? items : [FOUND];
}

function item(value: string): Word {
  return { text: "{}", value, computed: true };
}

/** One command for each item, with the item in place of the placeholder. */
function fillIn(words: Word[], placeholder: string, items: string[]): Word[][] {
  return items.slice(0, MAX_ITEMS).map((item) =>
    words.map((word) => {
      if (!word.value.includes(placeholder)) return word;

      const value = word.value.split(placeholder).join(item);
      return { ...word, value, computed: word.computed || word.value === placeholder || !isKnown(value) };
    })
  );
}

function lastOf(words: Word[], count: number): Word[] {
  return words.slice(words.length - count);
}

const CALL = /\b(?:system|popen|execSync|shell_exec|subprocess\.\w{1,20})\s?\(\s?(\[[^\]]{0,2000}\]|"[^"]*"|'[^']*')/g;
const STRING = /"[^"]*"|'[^']*'/g;

/** The literal commands that a program in another language hands to a shell, as in `os.system("…")`. */
export function shellCodeIn(command: SimpleCommand): string[] {
  return Array.from(programText(command).matchAll(CALL), ([, literal = ""]) => {
    if (!literal.startsWith("[")) return literal.slice(1, -1);
    return Array.from(literal.matchAll(STRING), ([word]) => quoteIfNeeded(word.slice(1, -1))).join(" ");
  });
}

function programText(command: SimpleCommand): string {
  if (/^[gmn]?awk$/.test(command.name)) return command.args.join(" ");

  const source = programSource(command);
  if (source?.from === "argument") return source.code;
  return source?.from === "stdin" ? command.stdin ?? "" : "";
}
