import { dirname } from "node:path";
import { messageOf } from "../lib/errors.ts";
import { MANIFEST } from "../process/deno_command.ts";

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
  const child = spawnInstall(specifiers);
  let hasTimedOut = false;
  const timer = setTimeout(() => {
    hasTimedOut = true;
    child.kill();
  }, TIMEOUT_MINUTES * 60_000);

  let log = "";
  for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) {
    log += text;
    const tarballs = new Set(log.match(/^Download \S+\.tgz$/gm));
    if (tarballs.size > 0) onProgress(tarballs.size);
  }
  clearTimeout(timer);

  const { success, code, signal } = await child.status;
  if (success) return;
  if (hasTimedOut) throw new Error(`The download took more than ${TIMEOUT_MINUTES} minutes`);
  throw new Error(errorIn(log) ?? `Deno ended with ${signal ?? `status ${code}`}`);
}

function spawnInstall(specifiers: readonly string[]): Deno.ChildProcess {
  try {
    return new Deno.Command(Deno.execPath(), {
      args: ["install", "--frozen", "--config", MANIFEST, "--entrypoint", ...specifiers],
      cwd: dirname(MANIFEST),
      env: { DENO_NO_UPDATE_CHECK: "1", NO_COLOR: "1", RUST_BACKTRACE: "0" },
      stdin: "null",
      stdout: "null",
      stderr: "piped",
    }).spawn();
  } catch (cause) {
    throw new Error(`Deno did not start: ${messageOf(cause)}`, { cause });
  }
}

/** Deno's error and its first cause, on one line, without any password in the registry's address. */
function errorIn(log: string): string | undefined {
  const paragraphs = /^error: ([^]*)/m.exec(log)?.[1]?.split(/^ +1: |^Stack backtrace:|^Download /m)[0];
  return paragraphs?.replace(/\s+(Caused by:\s+)?0: |\s+Caused by:\s+/, ": ").replace(/\s+/g, " ")
    .replace(/(?<=\/\/)[^/\s]*@/g, "").replace(/[\s.]+$/, "");
}
