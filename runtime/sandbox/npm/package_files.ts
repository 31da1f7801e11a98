import { posix } from "node:path";
import { type PathConditions, type PathConditionsMap, resolveExports, resolveImports } from "resolve-pkg-maps";
import { z } from "zod";
import { unlessThrown } from "../../lib/errors.ts";
import { BROWSER_BUILDS } from "../guest/javascript/prelude/modules/loader/browser_builds.ts";
import { idOf, type Release } from "./bundle.ts";
import { MissingModuleError } from "./requirements.ts";

const NATIVE_FILE = /^binding\.gyp$|\.node$/;
const NATIVE_DEPENDENCY = /(darwin|linux)-(arm64|x64)/;
const SHOWN_EXPORTS = 12;

const optionalText = z.string().optional().catch(undefined);

const manifest = z.object({
  type: optionalText,
  main: optionalText,
  module: optionalText,
  browser: z.union([z.string(), z.record(z.string(), z.union([z.string(), z.literal(false)]))]).catch({}),
  exports: z.custom<PathConditions>().nullish(),
  imports: z.custom<PathConditionsMap>().nullish(),
  optionalDependencies: z.record(z.string(), z.unknown()).catch({}),
});

type Manifest = z.output<typeof manifest>;

/** The files of one package, and Node's rules for finding a module among them. It never looks at the disk. */
export class PackageFiles {
  readonly release: Release;
  readonly #files: ReadonlyMap<string, Uint8Array>;
  readonly #manifests = new Map<string, Manifest | undefined>();
  readonly #root: Manifest;
  readonly #platform: "browser" | "node";

  /** Throws a `MissingModuleError` if the package is not pure JavaScript. */
  constructor(release: Release, files: ReadonlyMap<string, Uint8Array>) {
    this.release = release;
    this.#files = files;
    this.#root = this.#manifestIn(".") ?? manifest.parse({});
    this.#platform = BROWSER_BUILDS.includes(release.name) ? "browser" : "node";

    const isNative = files.keys().some((path) => NATIVE_FILE.test(path)) ||
      Object.keys(this.#root.optionalDependencies).some((name) => NATIVE_DEPENDENCY.test(name));
    if (isNative || files.keys().some((path) => path.endsWith(".wasm"))) {
      throw new MissingModuleError(
        `${idOf(release)} has ${isNative ? "native code" : "WebAssembly"}, and a script can load only JavaScript. ` +
          "Use a pure JavaScript package or Python, or run Node in the terminal.",
      );
    }
  }

  text(path: string): string {
    return new TextDecoder().decode(this.#files.get(path));
  }

  /** Whether Node takes the file for an ES module because of its name or its `package.json`. */
  isDeclaredEsm(path: string): boolean {
    if (!path.endsWith(".js")) return path.endsWith(".mjs");

    let folder = posix.dirname(path);
    while (folder !== "." && !this.#manifestIn(folder)) folder = posix.dirname(folder);
    return this.#manifestIn(folder)?.type === "module";
  }

  /**
   * The file that others get for `subpath`. A package with two builds always gives its CommonJS one, so that `import`
   * and `require` share an instance. `isDual` says that Node's `import` would get another file.
   */
  exported(subpath: string): { path: string; isDual: boolean } {
    const { exports } = this.#root;
    if (!exports) return { path: this.file(subpath || "."), isDual: false };

    const [required, imported] = ["require", "import"].map((kind) =>
      unlessThrown(() => resolveExports(exports, subpath, [this.#platform, kind]))?.map((path) => this.#find(path))
        .find(Boolean)
    );
    const path = required ?? imported;
    if (path) return { path, isDual: imported !== undefined && imported !== path };

    const names = Object.keys(exports).filter((key) => key.startsWith(".") && typeof exports !== "string");
    const shown = names.slice(0, SHOWN_EXPORTS).map((key) => this.release.name + key.slice(1)).join(", ");
    const others = `${shown || this.release.name}${names.length > SHOWN_EXPORTS ? " and more" : ""}`;
    throw new MissingModuleError(`${idOf(this.release)} does not export "./${subpath}". It exports ${others}.`);
  }

  /** The file that `require` finds for a path from the package's root. */
  file(path: string): string {
    const found = this.#find(path);
    if (found) return found;

    const what = path === "." ? "main module" : `module "${path}"`;
    throw new MissingModuleError(`${idOf(this.release)} has no ${what}. Check the path of the import.`);
  }

  /** What the package itself maps a bare or `#` specifier to: another, a path from its root, or `false` for nothing. */
  mapped(specifier: string): string | false {
    const { imports } = this.#root;
    if (!specifier.startsWith("#")) return this.#forBrowser((key) => key === specifier) ?? specifier;

    for (const kind of ["require", "import"]) {
      const target = unlessThrown(() => resolveImports(imports ?? {}, specifier, [this.#platform, kind]))?.[0];
      if (target) return target;
    }
    throw new MissingModuleError(`${idOf(this.release)} does not define the import "${specifier}".`);
  }

  /** Whether the build for browsers has an empty module in place of this file. */
  isLeftOut(path: string): boolean {
    return this.#forBrowser((key) => this.#asFile(posix.normalize(key)) === path) === false;
  }

  #find(given: string): string | undefined {
    const path = posix.normalize(given);
    const found = (/(^\.|\/)$/.test(path) ? undefined : this.#asFile(path)) ?? this.#asFolder(path);
    const replacement = found && this.#forBrowser((key) => this.#asFile(posix.normalize(key)) === found);
    return replacement ? this.#asFile(posix.normalize(replacement)) ?? found : found;
  }

  #asFile(path: string): string | undefined {
    return [path, `${path}.js`, `${path}.json`].find((candidate) => this.#files.has(candidate));
  }

  #asFolder(folder: string): string | undefined {
    const { browser, main, module } = this.#manifestIn(folder) ?? {};
    const entries = [this.#platform === "browser" && browser, main, "index", module];

    return entries.filter((entry) => typeof entry === "string").map((entry) => posix.join(folder, entry))
      .map((path) => this.#asFile(path) ?? this.#asFile(posix.join(path, "index"))).find(Boolean);
  }

  #forBrowser(matches: (key: string) => boolean): string | false | undefined {
    const { browser } = this.#root;
    if (this.#platform !== "browser" || typeof browser === "string") return undefined;
    return Object.entries(browser).find(([key]) => matches(key))?.[1];
  }

  #manifestIn(folder: string): Manifest | undefined {
    return this.#manifests.getOrInsertComputed(posix.join(folder, "package.json"), (path) => {
      return this.#files.has(path) ? unlessThrown(() => manifest.parse(JSON.parse(this.text(path)))) : undefined;
    });
  }
}
