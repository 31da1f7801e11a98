import { lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { unlessThrown } from "../../lib/errors.ts";
import { MIB } from "../../lib/limits.ts";
import { isWithin } from "../../lib/paths.ts";
import { isPackageOf, isWheelPath, normalizeName, packageNameOf } from "../../sandbox/packages/names.ts";
import { optionalModulesOf, wellKnownPackageOf } from "../../sandbox/packages/well_known.ts";
import { importsOf } from "./python_source.ts";

const MAX_FILES = 200;
const MAX_FILE_BYTES = MIB;

/** The workspace cannot hide these, so looking there would only slow down most runs. */
const COMMON_STDLIB = new Set(
  `
  argparse ast asyncio base64 collections concurrent csv dataclasses datetime decimal difflib functools glob hashlib io
  itertools json logging math os pathlib random re shutil sqlite3 statistics string subprocess sys tempfile textwrap time
  typing urllib uuid xml zipfile
`.trim().split(/\s+/),
);

/** What a run records when it is accepted, so that a replay gets the same packages at the same points. */
export interface PackagePlan {
  auto_install: boolean;
  /** The entries that the script uses, each with one of its modules where that is certain. */
  used: [entry: string, module: string | null][];
}

type ScriptText = { code: string; packages?: string[] };

/** What a Python script needs installed, as far as its text shows. */
export class Needs {
  readonly used: Map<string, string | null>;
  /** The requirements that the run names. */
  readonly named: readonly string[];
  /** The entries that the script's process has been given so far. */
  readonly installed = new Set<string>();
  #configured: readonly string[];
  readonly #autoInstall: boolean;
  readonly #sources: string[];

  /** `configured` is `sandbox.python.packages`. */
  constructor({ code, packages = [] }: ScriptText, configured: readonly string[], plan: PackagePlan) {
    this.used = new Map(plan.used);
    this.named = packages.flatMap((entry) => {
      // A run may choose another version than the config does, but never the index in place of a wheel file.
      const given = findEntry(configured, packageNameOf(entry));
      if (given && /^[\w.-]+$/.test(entry)) return [given];
      return given && isWheelPath(given) ? [given, entry] : [entry];
    });
    this.#configured = without(configured, packages);
    this.#autoInstall = plan.auto_install;
    this.#sources = [code];
  }

  /** With a `workspace`, it also reads the modules that the script imports from there, or from beside its `path`. */
  static plan(
    script: ScriptText,
    configured: readonly string[],
    autoInstall: boolean,
    workspace?: string,
    path?: string,
  ): PackagePlan {
    const needs = new Needs(script, configured, { auto_install: autoInstall, used: [] });
    const places = workspace ? [...path ? [dirname(path)] : [], workspace] : [];
    const imported = Array.from(needs.#findImports(places)).flatMap((module) => [...needs.entriesFor(module)]);
    const named = needs.named.map((entry) => [entry, null] as const);

    return { auto_install: autoInstall, used: [...new Map([...named, ...imported])] };
  }

  /** Takes in what a session's earlier runs installed, since this script may use it without importing it again. */
  inherit(earlier: readonly string[]): void {
    this.#configured = [...without(earlier, this.named), ...without(this.#configured, earlier)];
    const optional = earlier.flatMap((entry) => optionalModulesOf(packageNameOf(entry), this.#sources[0]!));

    for (const [entry, module] of optional.flatMap((each) => [...this.entriesFor(each)])) {
      if (!findEntry([...this.used.keys()], packageNameOf(entry))) this.used.set(entry, module);
    }
  }

  /** Whether to load the packages before the script starts. The modules of a configured one are not known. */
  get hasAny(): boolean {
    return this.used.size > 0 || (this.#configured.length > 0 && this.#sources[0]!.includes("import"));
  }

  /** All that a run in an environment of Talaria's gets. */
  get all(): string[] {
    return [...new Set([...this.used.keys(), ...this.#configured])];
  }

  /** The entries that give this module and the optional ones that it will use, each with its module if that is certain. */
  entriesFor(module: string): Map<string, string | null> {
    const optional = this.#sources.flatMap((source) => optionalModulesOf(wellKnownPackageOf(module), source));

    return new Map([module, ...optional].flatMap((each) => {
      const known = wellKnownPackageOf(each);
      const listed = [...this.named, ...this.#configured];
      const entry = findEntry(listed, known) ?? findEntry(listed, normalizeName(each)) ??
        (this.#autoInstall ? known : undefined) ?? listed.find((entry) => isPackageOf(entry, each));

      return entry ? [[entry, packageNameOf(entry) === known ? each : null] as const] : [];
    }));
  }

  /** The top-level modules that are imported, apart from those that are in one of these folders. */
  #findImports(places: readonly string[]): Set<string> {
    const found = new Set<string>();
    const own = new Set<string>();
    const roots = new Set(places);
    // The script's relative paths may start from any of the places, and a module's from its folder.
    const folders = [places];
    const seen = new Set<string>();

    for (const [at, source] of this.#sources.entries()) {
      const { modules, searchPaths } = /import|\.py["']/.test(source)
        ? importsOf(source)
        : { modules: [], searchPaths: [] };
      for (const place of places) searchPaths.forEach((path) => roots.add(join(place, path)));

      for (const module of new Set(modules)) {
        const [, dots = "", name = ""] = /^(\.*)(.*)/.exec(module)!;
        if (!dots && COMMON_STDLIB.has(name.split(".")[0]!)) continue;

        const from = dots ? folders[at]!.map((folder) => join(folder, "../".repeat(dots.length - 1))) : [...roots];
        const files = from.filter((root) => places.some((place) => isWithin(root, place))).flatMap((root) =>
          filesOf(name, root)
        );
        if (!dots) (files.length > 0 ? own : found).add(name.split(".")[0]!);

        for (const file of files) {
          if (seen.has(file) || seen.size >= MAX_FILES) continue;
          seen.add(file);
          this.#sources.push(unlessThrown(() => Deno.readTextFileSync(file)) ?? "");
          folders.push([dirname(file)]);
        }
      }
    }
    return found.difference(own);
  }
}

function findEntry(entries: readonly string[], name: string | undefined): string | undefined {
  return entries.find((entry) => packageNameOf(entry) === name);
}

/** The entries for packages that `others` do not name. */
function without(entries: readonly string[], others: readonly string[]): string[] {
  return entries.filter((entry) => !findEntry(others, packageNameOf(entry)));
}

/** The files that importing this dotted name runs. */
function filesOf(module: string, root: string): string[] {
  const files = [];
  let stem = root;

  for (const part of module.split(".").filter(Boolean)) {
    stem = join(stem, part);
    const isFolder = statOf(stem)?.isDirectory();
    files.push(...[`${stem}.py`, ...isFolder ? [join(stem, "__init__.py")] : []].filter(isSmallFile));
    if (!isFolder) break;
  }
  return files;
}

/** Links are not followed, since they could lead out of the workspace. */
function statOf(path: string) {
  return unlessThrown(() => lstatSync(path, { throwIfNoEntry: false }));
}

function isSmallFile(path: string): boolean {
  const stat = statOf(path);
  return stat !== undefined && stat.isFile() && stat.size <= MAX_FILE_BYTES;
}
