import { statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { expandHome, isWithin } from "../../../runtime/lib/paths.ts";

/** Not the user's own path, which would hide what an image keeps in /root. */
export const HOME = "/home/talaria";

const DEFAULT_WORKSPACE = "/workspace";
const NEVER_COVERED = ["/", "/tmp", "/var/tmp"];

interface Bind {
  source: string;
  target: string;
  isReadOnly: boolean;
}

interface Settings {
  binds: readonly string[];
  cwd?: string;
  hostWorkspace: string;
  /** The folder here that becomes the workspace, unless something else provides one. */
  ownWorkspace: string;
  isThrowaway: boolean;
}

/** Chooses the workspace, and gives the options that mount it and the binds. */
export function planMounts(settings: Settings): { folder: string; args: string[] } {
  const { cwd, ownWorkspace, isThrowaway } = settings;
  let binds = settings.binds.map((text) => parseBind(text, settings.hostWorkspace));
  if (isThrowaway) binds = binds.map((bind) => ({ ...bind, isReadOnly: true }));

  const writable = binds.find(({ source, isReadOnly }) => !isReadOnly && statSync(source).isDirectory());
  const folder = resolve(HOME, expandHome(cwd ?? writable?.target ?? DEFAULT_WORKSPACE, HOME));
  if (isThrowaway) binds = binds.filter(({ target }) => !isWithin(folder, target));

  // The image is read-only, so a workspace in it could be neither made nor written to.
  const provided = [HOME, ...binds.map(({ target }) => target)];
  if (!NEVER_COVERED.includes(folder) && !provided.some((target) => isWithin(folder, target))) {
    binds.unshift({ source: ownWorkspace, target: folder, isReadOnly: false });
  }

  const args = binds.map(({ source, target, isReadOnly }) => {
    return `--bind=${mountable(source)}:${mountable(target)}:${isReadOnly ? "ro" : "rw"}`;
  });
  return { folder, args };
}

export function mountable(path: string): string {
  if (!/[:,]/.test(path)) return path;
  throw new ToolError("unavailable", `Apptainer cannot mount ${path}. Choose a path with no colon or comma.`);
}

function parseBind(text: string, hostWorkspace: string): Bind {
  const [given = "", target, mode] = text.split(":");
  const source = isAbsolute(given) ? given : resolve(hostWorkspace, given);

  if (!statSync(source, { throwIfNoEntry: false })) {
    throw new ToolError("unavailable", `${source} does not exist. Create it, or change terminal.singularity.binds.`);
  }
  return { source, target: resolve(target ?? source), isReadOnly: mode === "ro" };
}
