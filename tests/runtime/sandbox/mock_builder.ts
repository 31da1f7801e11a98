import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { encodeFrame, Kind } from "../../../runtime/process/frames.ts";
import { pythonCachePrefix } from "../../../runtime/sandbox/guest_cache.ts";
import { scratchFolder } from "../../support/runtime.ts";

/**
 * Until it is disposed of, a build of the Python snapshot takes no time: its process sends the files that this cache has
 * now. Each shell command in `failures` takes the place of one build first.
 */
export async function mockBuilder(cacheDir, failures = []) {
  const prefix = join(cacheDir, await pythonCachePrefix());
  const files = ["snapshot", "library"].map((name, id) =>
    encodeFrame(Kind.snapshot, id, readFileSync(`${prefix}.${name}`))
  );
  const folder = await scratchFolder({ frames: Buffer.concat([...files, encodeFrame(Kind.done, 0)]) });
  const { Command } = Deno;

  Deno.Command = function (program, options) {
    if (!options?.args?.some((arg) => arg.endsWith("guest/python/build.ts"))) return new Command(program, options);
    return new Command("/bin/sh", { ...options, args: ["-c", failures.shift() ?? "cat frames"], cwd: folder.path });
  };

  return {
    [Symbol.asyncDispose]() {
      Deno.Command = Command;
      return folder[Symbol.asyncDispose]();
    },
  };
}
