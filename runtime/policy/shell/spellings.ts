import { quoteIfNeeded } from "../../lib/shell.ts";
import { gitCall } from "./git_call.ts";
import { fileName, isSystemProgram } from "./program_name.ts";
import type { SimpleCommand, Step } from "./step.ts";

/** All the ways to write a step that a deny or confirm rule is tried on: without quotes, folders and variables. */
export function everySpelling(step: Step): string[] {
  if (step.kind === "assignment") return [step.text, `${step.name}=${step.value}`];
  if (step.kind === "redirection") {
    return [step.text, ...step.paths.map((path) => `${step.text.split(" ", 1)[0]} ${path}`)];
  }
  if (step.kind !== "command") return [step.text];

  const { name, words } = step.command;
  const [path = "", ...values] = words.map((word) => word.value);
  const written = words.slice(1).map((word) => word.text);
  const argumentLists = [written, values, written.map((text) => text.replace(/["'\\]/g, ""))];

  if (name === "git") {
    const { subcommand, args } = gitCall(values);
    argumentLists.push([subcommand, ...args]);
  }

  const spellings = [path, fileName(path), name].flatMap((program) => argumentLists.map((args) => [program, ...args]));
  return [...new Set([step.text, ...spellings.map((words) => words.join(" "))])];
}

/** The ways to write a step that are sure to mean the same, which an allow rule is tried on. */
export function sureSpellings(step: Step): string[] {
  if (step.kind !== "command" || step.hasComputedName || !runsSystemProgram(step.command)) return [step.text];

  const [program = "", ...args] = step.command.words.map(({ text, value, computed }) =>
    computed ? text : quoteIfNeeded(value)
  );
  return [step.text, [fileName(program), ...args].join(" ")];
}

export function runsSystemProgram({ words }: SimpleCommand): boolean {
  return isSystemProgram(words[0]?.value ?? "");
}
