import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { sha256 } from "../../../runtime/lib/hash.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import { type Apptainer, errorTail, lockFile } from "./apptainer.ts";

const REFERENCE = /^([a-z]+:\/\/|(docker|oci)-(archive|daemon):)/;
const PATH = /^[./~]|\.(sif|simg|img|sqsh)$/;

interface Deps {
  apptainer: Apptainer;
  /** Where pulled images are kept. */
  store: string;
  hostWorkspace: string;
  notify: Notify;
  signal: AbortSignal;
}

/** The path of an image on this machine. A bare name is Docker's, as that is how datasets and other backends put it. */
export async function localImage(image: string, deps: Deps): Promise<string> {
  if (REFERENCE.test(image)) return await pulled(image, deps);
  if (!PATH.test(image)) return await pulled(`docker://${image}`, deps);

  const path = resolve(deps.hostWorkspace, image);
  if (!existsSync(path)) {
    throw new ToolError(
      "unavailable",
      `The image ${path} does not exist. Give the path of a SIF file or a sandbox folder, or a docker:// reference.`,
    );
  }
  if (Deno.statSync(path).isDirectory && !existsSync(join(path, ".singularity.d"))) {
    throw new ToolError(
      "unavailable",
      `The folder ${path} is not an image. Make one from it: apptainer build --sandbox NEW_FOLDER ${path}`,
    );
  }
  return path;
}

/** Apptainer's own cache would still ask the registry at every start, which many clusters' nodes cannot reach. */
async function pulled(reference: string, { apptainer, store, notify, signal }: Deps): Promise<string> {
  const digest = sha256(reference).slice(0, 12);
  const stem = join(store, `${reference.split("/").at(-1)?.replace(/[^\w.-]/g, "_").slice(0, 80)}-${digest}`);
  const [path, partial] = [`${stem}.sif`, `${stem}.${crypto.randomUUID()}.part`];
  if (existsSync(path)) return path;

  await Deno.mkdir(store, { recursive: true });
  using _lock = await lockFile(`${stem}.lock`, "exclusive", signal);
  if (existsSync(path)) return path;

  notify({ level: "progress", message: `Pulling ${reference}. This happens once, and can take minutes.` });
  try {
    const { success, stderr } = await new Deno.Command(apptainer.path, {
      args: ["--silent", "build", partial, reference],
      env: apptainer.pullEnv,
      clearEnv: true,
      stdin: "null",
      signal,
    }).output();
    signal.throwIfAborted();

    if (!success) {
      const cause = errorTail(new TextDecoder().decode(stderr));
      throw new ToolError("unavailable", `Could not pull ${reference}. Check its name, or give a SIF file. ${cause}`);
    }
    await Deno.rename(partial, path);
    return path;
  } finally {
    await Deno.remove(partial).catch(() => {});
  }
}
