import { join } from "node:path";
import { SHARED_CACHE } from "../../support/runtime.ts";
import { PYTHON, spawn } from "../timing.ts";

const INTERPRETERS = [PYTHON, "python3.13", "python3.12", "python3.11", "python3"];

const succeeds = (work) => work.then(() => true, () => false);

async function findPython(minors) {
  for (const python of INTERPRETERS) {
    const minor = await spawn(python, ["-c", "import sys; print(sys.version_info.minor)"]).catch(() => undefined);
    if (minors.includes(Number(minor))) return python;
  }
  throw new Error(`It needs one of these on the PATH: ${minors.map((minor) => `python3.${minor}`).join(", ")}.`);
}

/** Gives the interpreter of a virtual environment that holds the peer, which is made on first use. */
export async function install({ name, version, pythonMinors }) {
  const folder = join(SHARED_CACHE, "peers", `${name}-${version}`);
  const python = join(folder, "bin", "python");
  const finished = join(folder, "installed");
  if (await succeeds(Deno.stat(finished))) return python;

  await spawn(await findPython(pythonMinors), ["-m", "venv", "--clear", folder]);
  await spawn(python, ["-m", "pip", "install", "--quiet", "--only-binary=:all:", `${name}==${version}`]);
  await Deno.writeTextFile(finished, "");
  return python;
}
