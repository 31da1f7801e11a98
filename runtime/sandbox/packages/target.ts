import { join } from "node:path";
import { z } from "zod";

const lockFile = z.object({
  info: z.object({ abi_version: z.string(), platform: z.string(), python: z.string() }),
  packages: z.record(
    z.string(),
    z.object({ version: z.string(), file_name: z.string(), sha256: z.string(), depends: z.array(z.string()) }),
  ),
});

/** The interpreter that wheels must be compatible with. */
export interface Target {
  python: string;
  /** The platform tag of wheels that are compiled for it. */
  platform: string;
  /** The tags that it accepts, best first. */
  tags: string[];
  /** The values of the variables in environment markers. */
  environment: Record<string, string>;
  /** The packages in Pyodide's distribution, by name. */
  builds: z.output<typeof lockFile>["packages"];
}

export async function readTarget(pyodideFolder: string): Promise<Target> {
  const text = await Deno.readTextFile(join(pyodideFolder, "pyodide-lock.json"));
  const { info: { python, abi_version, platform: emscripten }, packages: builds } = lockFile.parse(JSON.parse(text));

  const minor = Number(python.split(".")[1]);
  const platform = `pyemscripten_${abi_version}_wasm32`;
  const platforms = [platform, `pyodide_${abi_version}_wasm32`, `${emscripten}_wasm32`, "any"];

  const environment = {
    implementation_name: "cpython",
    implementation_version: python,
    os_name: "posix",
    platform_machine: "wasm32",
    platform_python_implementation: "CPython",
    platform_release: emscripten.replace("emscripten_", "").replaceAll("_", "."),
    platform_system: "Emscripten",
    platform_version: "#1",
    python_full_version: python,
    python_version: `3.${minor}`,
    sys_platform: "emscripten",
  };
  return { python, platform, tags: tagsFor(minor, platforms), environment, builds };
}

function tagsFor(minor: number, platforms: string[]): string[] {
  const minors = Array.from({ length: minor + 1 }, (_, older) => minor - older);
  const interpreters = [
    `cp3${minor}-cp3${minor}`,
    ...minors.map((each) => `cp3${each}-abi3`),
    `cp3${minor}-none`,
    ...minors.map((each) => `py3${each}-none`),
    "py3-none",
  ];
  return platforms.flatMap((platform) => interpreters.map((interpreter) => `${interpreter}-${platform}`));
}
