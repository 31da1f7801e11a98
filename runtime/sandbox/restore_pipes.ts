import { existsSync, readdirSync, readlinkSync } from "node:fs";
import { basename, dirname } from "node:path";
import { unlessThrown } from "../lib/errors.ts";
import { pipesOf } from "./file_protocol.ts";

/**
 * The file process opens a sandbox's named pipes anew for each run. If they have been deleted with the cache, this puts
 * links to the sandbox's own descriptors in their place. It does nothing on macOS, which has no such names.
 */
export function restorePipes(channel: string, pid: number): void {
  const descriptors = `/proc/${pid}/fd`;

  for (const path of Object.values(pipesOf(channel)).filter((path) => !existsSync(path))) {
    unlessThrown(() => {
      const isPipe = (link: string) => readlinkSync(link).includes(`/${basename(path)}`);
      const link = readdirSync(descriptors).map((fd) => `${descriptors}/${fd}`).find(isPipe);
      if (link === undefined) return;

      Deno.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      Deno.symlinkSync(link, path);
    });
  }
}
