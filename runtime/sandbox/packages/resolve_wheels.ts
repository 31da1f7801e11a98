import { normalizeName } from "./names.ts";
import { NoWheelError, PackageError } from "./package_error.ts";
import { evaluateMarker, parseRequirement, requesterOf, type Requirement } from "./requirement.ts";
import type { Target } from "./target.ts";
import { allows, type SourceOptions, type Wheel, WheelSources } from "./wheel_sources.ts";
import type { StoredWheel } from "./wheel_store.ts";

export interface LocalWheel {
  filename: string;
  bytes: Uint8Array<ArrayBuffer>;
}

export interface Wanted {
  lines: string[];
  files: LocalWheel[];
  /** These are used only if something depends on them, and they fit the interpreter. */
  spares: LocalWheel[];
}

/** Fetches the requested wheels and their dependencies into the store. */
export async function fetchWheels({ lines, files, spares }: Wanted, options: SourceOptions): Promise<StoredWheel[]> {
  const sources = new WheelSources(options);
  for (const { filename, bytes } of spares) await sources.addLocal(filename, bytes).catch(() => {});

  const pins = [];
  for (const { filename, bytes } of files) {
    const { name, version } = await sources.addLocal(filename, bytes);
    pins.push(`${name}==${version}`);
  }

  const all = [...pins, ...lines];
  const wheels = await resolveWheels(all, sources, options.target).catch((error) => {
    // What is asked for may have been released since the store listed the releases.
    if (error instanceof PackageError && sources.refresh()) return resolveWheels(all, sources, options.target);
    throw error;
  });
  return wheels.map(({ name, version, hash }) => ({ name, version, hash }));
}

/** A limit on backtracking, because each attempt may need a download. */
const MAX_RETRIES = 100;

/** Requirements that cannot all be met. Only another version of one of the `culprits` could resolve the conflict. */
class Conflict {
  readonly requirements: Requirement[];
  readonly culprits: Set<string>;

  constructor(requirements: Requirement[], culprits: Iterable<string>) {
    this.requirements = requirements;
    this.culprits = new Set([...culprits, ...requirements.flatMap(({ parent }) => parent?.name ?? [])]);
  }
}

type Chosen = ReadonlyMap<string, Wheel>;

/** Chooses one wheel for each package that `lines` need. It prefers the newest, and backtracks on a conflict. */
async function resolveWheels(lines: string[], sources: WheelSources, target: Target): Promise<Wheel[]> {
  const roots = applicable(lines, "");
  let retries = 0;

  const outcome = await extend(new Map());
  if (outcome instanceof Conflict) throw explain(outcome);

  for (const root of roots) checkExtras(root, outcome.get(root.name)!);
  return Array.from(outcome.values());

  async function extend(chosen: Chosen): Promise<Chosen | Conflict> {
    const requirements = requirementsOf(chosen);
    const requirementsOn = ({ name }: Requirement) => requirements.filter((requirement) => requirement.name === name);

    const broken = requirements.find(({ name, specifier }) =>
      chosen.has(name) && !allows(specifier, chosen.get(name)!.version)
    );
    if (broken) return new Conflict(requirementsOn(broken), [broken.name]);

    const open = requirements.find(({ name }) => !chosen.has(name));
    return open ? await choose(open, requirementsOn(open), chosen) : chosen;
  }

  async function choose(open: Requirement, requirements: Requirement[], chosen: Chosen): Promise<Chosen | Conflict> {
    const specifier = requirements.map((requirement) => requirement.specifier).filter(Boolean).join(",");
    const conflicts: Conflict[] = [];

    for await (const wheel of sources.candidates(open, specifier)) {
      const outcome = await extend(new Map(chosen).set(open.name, wheel));
      if (!(outcome instanceof Conflict) || !outcome.culprits.has(open.name)) return outcome;

      conflicts.push(outcome);
      if (++retries > MAX_RETRIES) throw explain(conflicts[0]!);
    }

    const { culprits } = new Conflict(requirements, conflicts.flatMap(({ culprits }) => Array.from(culprits)));
    return new Conflict(conflicts[0]?.requirements ?? requirements, culprits);
  }

  /** The requirements that were asked for, and those of the wheels chosen so far. */
  function requirementsOf(chosen: Chosen): Requirement[] {
    const requirements = [...roots];
    const expanded = new Set<string>();

    for (const { name, extras } of requirements) {
      const wheel = chosen.get(name);

      for (const extra of ["", ...extras]) {
        if (!wheel || expanded.has(`${name}[${extra}]`)) continue;
        expanded.add(`${name}[${extra}]`);
        requirements.push(...applicable(wheel.requires, extra, wheel));
      }
    }
    return requirements;
  }

  /** Markers are evaluated before parsing, so a line for another platform need not be one that we can parse. */
  function applicable(lines: string[], extra: string, parent?: Wheel): Requirement[] {
    return lines
      .filter((line) => !line.includes(";") || evaluateMarker(markerOf(line), { ...target.environment, extra }))
      .map((line) => parseRequirement(line, parent));
  }
}

function markerOf(line: string): string {
  return line.slice(line.indexOf(";") + 1);
}

function checkExtras({ extras }: Requirement, wheel: Wheel): void {
  const offered = wheel.extras.map(normalizeName);
  const unknown = extras.find((extra) => !offered.includes(extra));
  if (!unknown) return;

  const choice = offered.length > 0 ? `Its extras are ${offered.join(", ")}.` : "It has none.";
  throw new PackageError(`${wheel.name} ${wheel.version} has no extra named ${unknown}. ${choice}`);
}

function explain({ requirements }: Conflict): PackageError {
  const reasons = new Set(
    requirements.map((requirement) => `${requesterOf(requirement)} asks for ${requirement.text}`),
  );

  return new NoWheelError(
    `No wheel of ${requirements[0]!.name} that runs here fits: ${Array.from(reasons).join(", and ")}. ` +
      "Loosen a version, or leave a package out.",
  );
}
