import { join } from "node:path";
import { z } from "zod";

const lockFile = z.object({
  info: z.object({ abi_version: z.string(), platform: z.string(), python: z.string() }),
  packages: z.record(
    z.string(),
    z.object({ version: z.string(), file_name: z.string(), sha256: z.string(), depends: z.array(z.string()) }),
  ),
});

const word = z.string().regex(/^[\w.+-]{1,40}$/);

/** What the native engine says about its Python. `talaria_native/package_folders.py` writes it. */
export const nativeInterpreter = z.object({
  python: z.string().regex(/^3\.\d\d?\.\d\d?$/),
  /** The ABI tag, such as `cp313` or `cp313t`. */
  abi: word,
  /** The tag in the names of its bytecode files. */
  cache_tag: word,
  system: word,
  machine: word,
  /** The kind of system that wheels are built for, and its version: that of glibc, musl or macOS. */
  platform: z.tuple([z.enum(["manylinux", "musllinux", "macosx", "other"]), z.int().max(99), z.int().max(99)]),
});

export type NativeInterpreter = z.output<typeof nativeInterpreter>;

/** The interpreter that wheels must be compatible with. */
export interface Target {
  python: string;
  /** The best platform tag of wheels that are compiled for it. */
  platform: string;
  /** The tags that it accepts, each with its rank. The lowest is the best. */
  tags: ReadonlyMap<string, number>;
  /** The values of the variables in environment markers. */
  environment: Record<string, string>;
  /** The packages in Pyodide's distribution, by name. */
  builds: z.output<typeof lockFile>["packages"];
}

export async function sandboxTarget(pyodideFolder: string): Promise<Target> {
  const text = await Deno.readTextFile(join(pyodideFolder, "pyodide-lock.json"));
  const { info: { python, abi_version, platform: emscripten }, packages: builds } = lockFile.parse(JSON.parse(text));

  const platforms = [`pyemscripten_${abi_version}_wasm32`, `pyodide_${abi_version}_wasm32`, `${emscripten}_wasm32`];
  const release = emscripten.replace("emscripten_", "").replaceAll("_", ".");
  const environment = environmentOf(python, "Emscripten", "wasm32", release);
  return { python, platform: platforms[0]!, tags: tagsFor(python, platforms), environment, builds };
}

export function nativeTarget({ python, abi, system, machine, platform }: NativeInterpreter): Target {
  const platforms = platformTags(platform, machine);
  const environment = environmentOf(python, system, machine, "0");
  return { python, platform: platforms[0] ?? "any", tags: tagsFor(python, platforms, abi), environment, builds: {} };
}

function environmentOf(python: string, system: string, machine: string, release: string): Target["environment"] {
  return {
    implementation_name: "cpython",
    implementation_version: python,
    os_name: "posix",
    platform_machine: machine,
    platform_python_implementation: "CPython",
    platform_release: release,
    platform_system: system,
    platform_version: "#1",
    python_full_version: python,
    python_version: python.split(".", 2).join("."),
    sys_platform: system.toLowerCase(),
  };
}

/** The names that some versions of glibc had before PEP 600. */
const LEGACY_MANYLINUX: Record<number, string> = { 5: "manylinux1", 12: "manylinux2010", 17: "manylinux2014" };

function platformTags([kind, major, minor]: NativeInterpreter["platform"], machine: string): string[] {
  if (kind === "other") return [];

  if (kind === "macosx") {
    const versions = [
      ...downFrom(major).filter((each) => each > 10).map((each) => `${each}_0`),
      ...downFrom(major > 10 ? 16 : minor).map((each) => `10_${each}`),
    ];
    return versions.flatMap((version) => [machine, "universal2"].map((arch) => `macosx_${version}_${arch}`));
  }

  return downFrom(minor)
    .flatMap((
      each,
    ) => [
      `${kind}_${major}_${each}`,
      ...kind === "manylinux" && LEGACY_MANYLINUX[each] ? [LEGACY_MANYLINUX[each]] : [],
    ])
    .map((name) => `${name}_${machine}`);
}

function tagsFor(python: string, platforms: string[], abi?: string): Target["tags"] {
  const minor = Number(python.split(".")[1]);
  const interpreters = [
    `cp3${minor}-${abi ?? `cp3${minor}`}`,
    // A free-threaded build has no stable ABI.
    ...abi?.endsWith("t") ? [] : downFrom(minor).map((each) => `cp3${each}-abi3`),
    `cp3${minor}-none`,
    ...downFrom(minor).map((each) => `py3${each}-none`),
    "py3-none",
  ];

  const tags = [...platforms, "any"].flatMap((platform) => interpreters.map((each) => `${each}-${platform}`));
  return new Map(tags.map((tag, rank) => [tag, rank]));
}

function downFrom(highest: number): number[] {
  return Array.from({ length: highest + 1 }, (_, older) => highest - older);
}
