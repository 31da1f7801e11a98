import { PackageError } from "./package_error.ts";
import { askerOf, markerHolds, normalizeName, parseRequirement, type Requirement } from "./requirement.ts";
import type { Target } from "./target.ts";
import { allows, type SourceOptions, type Wheel, WheelSources } from "./wheel_sources.ts";

export interface LocalWheel {
  filename: string;
  bytes: Uint8Array<ArrayBuffer>;
}

/** Brings the wheels that are wanted, and those that they need, into the store. Returns their hashes. */
export async function fetchWheels(lines: string[], files: LocalWheel[], options: SourceOptions): Promise<string[]> {
  const sources = new WheelSources(options);

  const pins = [];
  for (const { filename, bytes } of files) {
    const { name, version } = await sources.addLocal(filename, bytes);
    pins.push(`${name}==${version}`);
  }

  const wheels = await resolveWheels([...pins, ...lines], sources, options.target);
  const listing = wheels.map(({ name, version }) => `${name} ${version}`).join(", ");
  options.notify({ level: "progress", message: `Python packages: ${listing || "none"}.` });
  return wheels.map(({ hash }) => hash);
}

/** Each try may be a download. */
const MAX_RETRIES = 100;

/** A dead end. Only another version of one of the culprits could lead out of it. */
class Conflict {
  readonly demands: Requirement[];
  readonly culprits: Set<string>;

  constructor(demands: Requirement[], culprits: Iterable<string>) {
    this.demands = demands;
    this.culprits = new Set([...culprits, ...demands.flatMap(({ parent }) => parent?.name ?? [])]);
  }
}

type Chosen = ReadonlyMap<string, Wheel>;

/** Chooses one wheel for each package that `lines` need, preferring the newest and going back on a conflict. */
async function resolveWheels(lines: string[], sources: WheelSources, target: Target): Promise<Wheel[]> {
  const roots = applicable(lines, "");
  let retries = 0;

  const outcome = await extend(new Map());
  if (outcome instanceof Conflict) throw explain(outcome);

  for (const root of roots) checkExtras(root, outcome.get(root.name)!);
  return Array.from(outcome.values());

  async function extend(chosen: Chosen): Promise<Chosen | Conflict> {
    const demands = demandsOf(chosen);
    const demandsOn = ({ name }: Requirement) => demands.filter((demand) => demand.name === name);

    const broken = demands.find(({ name, specifier }) =>
      chosen.has(name) && !allows(specifier, chosen.get(name)!.version)
    );
    if (broken) return new Conflict(demandsOn(broken), [broken.name]);

    const open = demands.find(({ name }) => !chosen.has(name));
    return open ? await choose(open, demandsOn(open), chosen) : chosen;
  }

  async function choose(open: Requirement, demands: Requirement[], chosen: Chosen): Promise<Chosen | Conflict> {
    const specifier = demands.map((demand) => demand.specifier).filter(Boolean).join(",");
    const deadEnds: Conflict[] = [];

    for await (const wheel of sources.candidates(open, specifier)) {
      const outcome = await extend(new Map(chosen).set(open.name, wheel));
      if (!(outcome instanceof Conflict) || !outcome.culprits.has(open.name)) return outcome;

      deadEnds.push(outcome);
      if (++retries > MAX_RETRIES) throw explain(deadEnds[0]!);
    }

    const { culprits } = new Conflict(demands, deadEnds.flatMap(({ culprits }) => Array.from(culprits)));
    return new Conflict(deadEnds[0]?.demands ?? demands, culprits);
  }

  /** All that is asked for by the operator and by the wheels chosen so far. */
  function demandsOf(chosen: Chosen): Requirement[] {
    const demands = [...roots];
    const expanded = new Set<string>();

    for (const { name, extras } of demands) {
      const wheel = chosen.get(name);

      for (const extra of ["", ...extras]) {
        if (!wheel || expanded.has(`${name}[${extra}]`)) continue;
        expanded.add(`${name}[${extra}]`);
        demands.push(...applicable(wheel.requires, extra, wheel));
      }
    }
    return demands;
  }

  /** The marker comes first, so that a line which is not for us need not be one that we can read. */
  function applicable(lines: string[], extra: string, parent?: Wheel): Requirement[] {
    return lines
      .filter((line) => !line.includes(";") || markerHolds(markerOf(line), { ...target.environment, extra }))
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

function explain({ demands }: Conflict): PackageError {
  const wishes = new Set(demands.map((demand) => `${askerOf(demand)} asks for ${demand.text}`));

  return new PackageError(
    `No wheel of ${demands[0]!.name} that runs here fits: ${Array.from(wishes).join(", and ")}. ` +
      "Loosen a version, or leave a package out.",
  );
}
