import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { MANIFEST, OWN_DENO_FLAGS } from "../process/deno_command.ts";
import { Reaper } from "../process/reaper.ts";

const METADATA_MAIN = fileURLToPath(new URL("./metadata_main.ts", import.meta.url));

/** Deno would wait for ever for a registry that has stopped answering. */
const TIMEOUT_MINUTES = 10;

/**
 * Puts packages and their dependencies in Deno's cache, at the versions and checksums of `deno.lock`. A child process
 * does this, because a Deno process that fails to download a package never tries again. Deno makes it safe for several
 * processes to download the same package at once.
 *
 * `onProgress` is given the number of packages that have started to download. It is not called if all are cached.
 */
export async function download(specifiers: readonly string[], onProgress: (count: number) => void): Promise<void> {
  await runDeno(["install", "--frozen", "--config", MANIFEST, "--entrypoint", ...specifiers], (log) => {
    const tarballs = new Set(log.match(/^Download \S+\.tgz$/gm));
    if (tarballs.size > 0) onProgress(tarballs.size);
  });
}

/** Caches the metadata that `missingMetadata` lists. The packages work without it, so a failure is ignored. */
export async function downloadMetadata(files: Record<string, string>): Promise<void> {
  if (Object.keys(files).length === 0) return;
  await runDeno(["run", ...OWN_DENO_FLAGS, METADATA_MAIN, JSON.stringify(files)]).catch(() => {});
}

/** The child ends with the host, and does not keep the host from exiting. `onLog` is given all of its stderr so far. */
async function runDeno(args: string[], onLog?: (log: string) => void): Promise<void> {
  const child = new Deno.Command(Deno.execPath(), {
    args,
    cwd: dirname(MANIFEST),
    env: { DENO_NO_UPDATE_CHECK: "1", NO_COLOR: "1" },
    stdin: "null",
    stdout: "null",
    stderr: "piped",
  }).spawn();
  child.unref();

  await using reaper = new Reaper();
  using _guard = await reaper.guard(child.pid);
  let hasTimedOut = false;
  const timer = setTimeout(() => {
    hasTimedOut = true;
    child.kill();
  }, TIMEOUT_MINUTES * 60_000);
  Deno.unrefTimer(timer);

  let log = "";
  for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) {
    log += text;
    onLog?.(log);
  }
  clearTimeout(timer);

  const { success, code, signal } = await child.status;
  if (success) return;
  if (hasTimedOut) throw new Error(`The download took more than ${TIMEOUT_MINUTES} minutes`);
  throw new Error(errorIn(log) ?? `Deno ended with ${signal ?? `status ${code}`}`);
}

/** Deno's error and its first cause, on one line, without any password in the registry's address. */
function errorIn(log: string): string | undefined {
  const error = /^error: ([^]*)/m.exec(log)?.[1]?.split(/^ +1: |^Stack backtrace:|^Download /m)[0];
  return error?.replace(/\s+(Caused by:\s+)?0: |\s+Caused by:\s+/, ": ").replace(/\s+/g, " ")
    .replace(/(?<=\/\/)[^/\s]*@/g, "").replace(/[\s.]+$/, "");
}
