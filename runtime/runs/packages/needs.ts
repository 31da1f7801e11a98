import { lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { unlessThrown } from "../../lib/errors.ts";
import { MIB } from "../../lib/limits.ts";
import { isWithin } from "../../lib/paths.ts";
import { normalizeName, packageNameOf } from "../../sandbox/packages/names.ts";
import { optionalModulesOf, wellKnownPackageOf } from "../../sandbox/packages/well_known.ts";
import { importsOf } from "./python_source.ts";

const MAX_FILES = 200;
const MAX_FILE_BYTES = MIB;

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
  readonly #configured: readonly string[];
  readonly #autoInstall: boolean;
  readonly #sources: string[];

  /** `configured` is `sandbox.python.packages`. */
  constructor({ code, packages = [] }: ScriptText, configured: readonly string[], plan: PackagePlan) {
    this.used = new Map(plan.used);
    this.named = packages;
    this.#configured = configured.filter((entry) => !findEntry(packages, packageNameOf(entry)));
    this.#autoInstall = plan.auto_install;
    this.#sources = [code];
  }

  /** With a `workspace`, it also reads the modules there that the script imports. */
  static plan(
    script: ScriptText,
    configured: readonly string[],
    autoInstall: boolean,
    workspace?: string,
  ): PackagePlan {
    const needs = new Needs(script, configured, { auto_install: autoInstall, used: [] });
    const imported = Array.from(needs.#findImports(workspace)).flatMap((module) => [...needs.entriesFor(module)]);
    const named = needs.named.map((entry) => [entry, null] as const);

    return { auto_install: autoInstall, used: [...new Map([...named, ...imported])] };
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
    const optional = this.#sources.flatMap((source) => optionalModulesOf(module, source));

    return new Map([module, ...optional].flatMap((each) => {
      const known = wellKnownPackageOf(each);
      const listed = [...this.named, ...this.#configured];
      const entry = findEntry(listed, known) ?? findEntry(listed, normalizeName(each)) ??
        (this.#autoInstall ? known : undefined) ?? listed.find((entry) => isNamedAfter(entry, each));

      return entry ? [[entry, packageNameOf(entry) === known ? each : null] as const] : [];
    }));
  }

  /** The top-level modules that are imported, apart from those of the workspace. */
  #findImports(workspace?: string): Set<string> {
    const found = new Set<string>();
    const roots = new Set(workspace ? [workspace] : []);
    const folders = [workspace];
    const seen = new Set<string>();

    for (const [at, source] of this.#sources.entries()) {
      const { modules, searchPaths } = source.includes("import") ? importsOf(source) : { modules: [], searchPaths: [] };
      if (workspace) searchPaths.forEach((path) => roots.add(join(workspace, path)));

      for (const module of new Set(modules)) {
        const [, dots = "", name = ""] = /^(\.*)(.*)/.exec(module)!;
        const from = dots && folders[at] ? [join(folders[at], "../".repeat(dots.length - 1))] : [...roots];
        const files = from.filter((root) => isWithin(root, workspace!)).flatMap((root) => filesOf(name, root));
        if (files.length === 0 && !dots) found.add(name.split(".")[0]!);

        for (const file of files) {
          if (seen.has(file) || seen.size >= MAX_FILES) continue;
          seen.add(file);
          this.#sources.push(unlessThrown(() => Deno.readTextFileSync(file)) ?? "");
          folders.push(dirname(file));
        }
      }
    }
    return found;
  }
}

function findEntry(entries: readonly string[], name: string | undefined): string | undefined {
  return entries.find((entry) => packageNameOf(entry) === name);
}

/** Many packages add a word or `py` to the name of their module. */
function isNamedAfter(entry: string, module: string): boolean {
  const words = packageNameOf(entry).split("-");
  return [module, `py${module}`].some((word) => words.includes(word.toLowerCase()));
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
