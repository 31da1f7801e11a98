import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Dispatcher } from "../../dispatch.ts";
import { ToolError } from "../../lib/errors.ts";
import { sha256 } from "../../lib/hash.ts";
import { isWellKnownNpmPackage, npmPackageName } from "../../sandbox/npm/well_known.ts";
import { isWheelPath, packageNameOf } from "../../sandbox/packages/names.ts";
import { parseRequirement } from "../../sandbox/packages/requirement.ts";
import { isWellKnownPackage } from "../../sandbox/packages/well_known.ts";
import type { LiveRun } from "../run_files.ts";
import type { Script } from "../script.ts";

/** What rules and approvers see as the tool's name. */
const INSTALL_PACKAGES = "packages.install";

interface ApprovalDeps {
  dispatcher: Dispatcher;
  home: string;
  /** `sandbox.python.packages`. */
  configured: readonly string[];
  autoInstall: boolean;
}

/**
 * Throws unless the run may install the packages that it names. A model may invent a name that someone has registered,
 * so each owner is asked once about each package that is neither well known nor configured.
 */
export async function approvePackages(
  { language, packages = [] }: Script,
  { scope, log }: LiveRun,
  signal: AbortSignal,
  { dispatcher, home, configured, autoInstall }: ApprovalDeps,
): Promise<void> {
  const isPython = language === "python";
  if (isPython) packages.forEach(checkRequirement);

  const registry = isPython ? "Python" : "npm";
  const nameOf = isPython ? packageNameOf : npmPackageName;
  const recordOf = (name: string) =>
    join(
      home,
      "approved_packages",
      sha256(scope.principal.owner).slice(0, 20),
      `${registry}-${encodeURIComponent(name)}`,
    );

  const isTrusted = (entry: string) =>
    autoInstall && (isPython ? isWellKnownPackage(nameOf(entry)) : isWellKnownNpmPackage(entry)) ||
    isPython && configured.map(nameOf).includes(nameOf(entry)) || existsSync(recordOf(nameOf(entry)));

  const names = [...new Set(packages.filter((entry) => !isTrusted(entry)).map(nameOf))];
  const risk = `It installs the ${registry} package${names.length > 1 ? "s" : ""} ${names.join(", ")}, ` +
    "which Talaria has not installed for you before. Check the spelling, as anyone can publish a package.";

  const intent = { effects: ["network"] as const, risk: names.length > 0 ? risk : undefined };
  await dispatcher.admitRun({ tool: INSTALL_PACKAGES, args: { language, packages }, intent }, { scope, log, signal });

  for (const path of names.map(recordOf)) {
    await Deno.mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await Deno.writeTextFile(path, "");
  }
}

/** Only the config may name a file. */
function checkRequirement(entry: string): void {
  try {
    if (isWheelPath(entry)) throw new Error(`${entry} is a file. List it in sandbox.python.packages instead.`);
    parseRequirement(entry);
  } catch (error) {
    throw new ToolError("invalid_arguments", `packages: ${(error as Error).message}`);
  }
}
