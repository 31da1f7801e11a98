import { hasWildcard, matchesWildcard } from "../../patterns.ts";
import type { ShellLocation } from "../paths.ts";
import { type CommandStep, isKnown, type Obstacle, type SimpleCommand, type Step } from "../step.ts";
import { assignmentRisks, SHELL_SETTINGS } from "./assignments.ts";
import { DATABASES } from "./databases.ts";
import { DELETION } from "./deletion.ts";
import { DISKS } from "./disks.ts";
import { FILES, redirectionRisks } from "./files.ts";
import { GIT } from "./git.ts";
import { INLINE_CODE } from "./inline_code.ts";
import { MACHINE } from "./machine.ts";
import { ELEVATING_PROGRAMS, PERMISSIONS } from "./permissions.ts";
import type { Check, Risk } from "./risk.ts";
import { UPLOADS } from "./uploads.ts";

const CATALOGUE = [DELETION, DISKS, PERMISSIONS, UPLOADS, GIT, DATABASES, MACHINE, SHELL_SETTINGS, INLINE_CODE, FILES];

const CHECKS: ReadonlyMap<string, { check: Check }[]> = Map.groupBy(
  CATALOGUE.flatMap((checks) => Object.entries(checks))
    .flatMap(([names, check]) => names.split(" ").map((name) => ({ name, check }))),
  ({ name }) => name,
);

const OBSTACLES: Record<Obstacle, Risk> = {
  "syntax": { does: "cannot be parsed, so what it does is not known" },
  "computed-code": { does: "runs code that is only known when it runs" },
  "downloaded-code": { does: "runs downloaded code", category: "run-download" },
  "fork-bomb": { does: "starts copies of itself without end" },
  // The unchecked part could be anything, so padding a command must not get it past --yes.
  "too-complex": { does: "is too large or too deeply nested to check", catastrophic: true },
};

const WIPING_PROGRAMS = ["rm", "dd", "find", "shred"];

/** The built-in reasons to ask about a step. */
export function risksOf(step: Step, location: ShellLocation): Risk[] {
  switch (step.kind) {
    case "command":
      return [...commandRisks(step.command, location), ...computedNameRisks(step, location)];
    case "redirection":
      return redirectionRisks(step, location);
    case "assignment":
      return assignmentRisks(step, location);
    case "obstacle":
      return [OBSTACLES[step.obstacle]];
    case "group":
      return [];
  }
}

function commandRisks(command: SimpleCommand, location: ShellLocation): Risk[] {
  const onlyPrintsHelp = command.words.length === 2 && /^--(help|version)$/.test(command.args[0] ?? "");
  if (onlyPrintsHelp && !ELEVATING_PROGRAMS.has(command.name)) return [];

  const checks = [command.name, "*"].flatMap((name) => CHECKS.get(name) ?? []);
  return checks.flatMap(({ check }) => check(command, location).flatMap((risk) => risk || []));
}

/** `$RM -rf /` and `/bin/r? -rf /` are as bad as what they may turn out to be. */
function computedNameRisks({ command, hasComputedName }: CommandStep, location: ShellLocation): Risk[] {
  if (!hasComputedName) return [];

  const mayBe = (name: string) =>
    !isKnown(command.name) || (hasWildcard(command.name) && matchesWildcard(command.name, name));
  const worst = WIPING_PROGRAMS.filter(mayBe).flatMap((name) => commandRisks({ ...command, name }, location));
  return [{ does: "has a command name that is only known when it runs" }, ...worst.filter((one) => one.catastrophic)];
}
