import { quoteIfNeeded } from "../../lib/shell.ts";
import type { AllowCandidate, Rules } from "../rules.ts";
import { type CommandVerdict, shorten, strictest, type Verdict } from "../verdict.ts";
import { fileName, isSystemProgram } from "./names.ts";
import type { ShellLocation } from "./paths.ts";
import { gitCall } from "./program_args.ts";
import { risksOf } from "./risks/mod.ts";
import { ELEVATING_PROGRAMS } from "./risks/permissions.ts";
import type { Risk } from "./risks/risk.ts";
import type { SimpleCommand, Step } from "./step.ts";
import { walkCommand } from "./walk/walk_command.ts";

interface Part {
  step: Step;
  risks: Risk[];
  spellings: string[];
}

const HARMLESS: Verdict = { verdict: "allow", reason: "Nothing in it needs approval." };
const WAIVED: Verdict = { verdict: "allow", reason: "Its category is in command_allowlist." };

/** No real rule targets this text, so only a catch-all such as `.*` matches it. */
const UNSEEN_CODE: AllowCandidate = { written: "\0", spellings: ["\0"], anchored: true, catastrophic: false };

const MAX_TEXT_SHOWN = 100;

/** Judges each part of a shell command by the rules, then by the defaults. The strictest part decides. */
export function judgeCommand(text: string, rules: Rules, location: ShellLocation): CommandVerdict {
  const parts = walkCommand(text, location).map((step) => ({
    step,
    risks: risksOf(step, location),
    spellings: allSpellings(step),
  }));

  const denial = rules.denies(text) ?? firstMatch(parts, (spelling) => rules.denies(spelling));
  if (denial) return denial;

  const exact = rules.allowsWhole(text, parts.some(isCatastrophic));
  if (exact) return exact;

  const judged = parts.filter((part) => !isContainer(part)).map((part) => ({
    part,
    rule: matchAllowRule(part, rules),
  }));
  const commands = judged.filter(({ part }) => part.step.kind === "command");
  const isAnyListed = commands.some(({ rule }) => rule);
  const worst = judged.map(({ part, rule }) => rule ?? defaultVerdict(part, rules, isAnyListed))
    .reduce((worst, verdict) => worst === HARMLESS ? verdict : strictest(worst, verdict), HARMLESS);

  const needs = judged.filter(({ rule }) => !rule).flatMap(({ part }) => unwaived(part.risks, rules)).flatMap((risk) =>
    risk.needs ?? []
  );
  if (worst.verdict === "ask" && needs.length > 0 && location.isWritable) return { ...worst, needs };

  const isAllListed = commands.every(({ rule }) => rule) && judged.some(({ rule }) => rule);
  if (worst.verdict !== "allow" || isAllListed) return worst;

  return firstMatch(parts.filter(isContainer), (spelling) => rules.confirms(spelling)) ?? worst;
}

/**
 * Whether the part is a script, a pipeline or a plain wrapper. Its commands are separate parts, so it needs no allow
 * rule.
 */
function isContainer({ step, risks }: Part): boolean {
  return step.kind === "group" || (step.kind === "command" && step.wraps && risks.length === 0);
}

function matchAllowRule(part: Part, rules: Rules): Verdict | undefined {
  const { step } = part;
  const catastrophic = isCatastrophic(part);

  if (step.kind === "obstacle") return catastrophic ? undefined : rules.allowsPart(UNSEEN_CODE);

  const isPlainCommand = step.kind === "command" && !step.hasComputedName && runsSystemProgram(step.command) &&
    !ELEVATING_PROGRAMS.has(step.command.name);
  return rules.allowsPart({
    written: step.text,
    spellings: equivalentSpellings(step),
    anchored: !isPlainCommand,
    catastrophic,
  });
}

/** The verdict on a part that no allow rule covers. */
function defaultVerdict(part: Part, rules: Rules, hasAllowRule: boolean): Verdict {
  const risks = part.risks.filter(({ onlyWithAllowRule }) => hasAllowRule || !onlyWithAllowRule);
  const standing = unwaived(risks, rules);
  const risk = standing.find(({ catastrophic }) => catastrophic) ?? standing[0];
  if (risk) return ask(part.step.text, risk);

  return firstMatch([part], (spelling) => rules.confirms(spelling)) ?? (risks.length > 0 ? WAIVED : HARMLESS);
}

function unwaived(risks: readonly Risk[], rules: Rules): Risk[] {
  return risks.filter(({ category, catastrophic }) => catastrophic || !category || !rules.waives(category));
}

function ask(text: string, { does, catastrophic }: Risk): Verdict {
  const shown = shorten(text, MAX_TEXT_SHOWN);
  return { verdict: "ask", reason: `\`${shown}\` ${does}.`, ...catastrophic && { catastrophic } };
}

function isCatastrophic({ risks }: Part): boolean {
  return risks.some(({ catastrophic }) => catastrophic);
}

function firstMatch(parts: Part[], match: (spelling: string) => Verdict | undefined): Verdict | undefined {
  return parts.values().flatMap((part) => part.spellings).map(match).find(Boolean);
}

/** The spellings that deny and confirm rules are tried on: as written, and without quotes, folders or variables. */
export function allSpellings(step: Step): string[] {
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

/** The spellings that allow rules are tried on. Each is certain to mean the same as the step. */
export function equivalentSpellings(step: Step): string[] {
  if (step.kind !== "command" || step.hasComputedName || !runsSystemProgram(step.command)) return [step.text];

  const [program = "", ...args] = step.command.words.map(({ text, value, computed }) =>
    computed ? text : quoteIfNeeded(value)
  );
  return [step.text, [fileName(program), ...args].join(" ")];
}

export function runsSystemProgram({ words }: SimpleCommand): boolean {
  return isSystemProgram(words[0]?.value ?? "");
}
