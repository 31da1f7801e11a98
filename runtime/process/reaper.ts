import { join } from "node:path";
import { unlessThrown } from "../lib/errors.ts";
import { removeOldTemporaryFiles } from "./old_temporary_files.ts";
import { privateFolder, privateRootInTmpdir } from "./private_folders.ts";

/**
 * Reads "+ pid" and "- pid" lines. Its input closes when the host ends, even by SIGKILL. It then kills the process
 * groups that are still listed, and removes the folder given as its argument.
 */
const WATCH_LOOP = `
groups=' '
while read -r change pid; do
  case $change$groups in
    +*) groups="$groups$pid " ;;
    -*" $pid "*) groups="\${groups%% $pid *} \${groups#* $pid }" ;;
  esac
done
for pid in $groups; do kill -s KILL -- "-$pid" "$pid"; done
[ ! -d "$1" ] || rm -rf -- "$1"`;

/** Commands may have taken away the permissions that removing a folder needs. */
const REMOVE_AT_END = `read -r _; chmod -R u+rwx "$1"; rm -rf -- "$1"; [ -z "$2" ] || rmdir "$2"`;

/** A service manager may signal every process of a service at once, and a watcher has to outlast the host. */
const IGNORE_SIGNALS = "trap '' HUP INT TERM";

interface Watcher {
  process: Deno.ChildProcess;
  input: WritableStreamDefaultWriter<Uint8Array>;
}

const encoder = new TextEncoder();

/** Ensures that no child outlives the host, even when the host is killed and the child is too busy to notice. */
export class Reaper implements AsyncDisposable {
  readonly #folder: string;
  #watcher?: Watcher;

  /** `folder` is removed with the children. */
  constructor(folder = "") {
    this.#folder = folder;
  }

  /**
   * Guards a child and, if it was spawned with `detached: true`, the process group that it leads. Give the child no
   * work before this resolves. Dispose of the result once the group is gone, because the system may reuse its id.
   */
  async guard(pid: number): Promise<Disposable> {
    this.#watcher ??= startWatcher(WATCH_LOOP, this.#folder);
    await this.#send(`+ ${pid}\n`);
    return { [Symbol.dispose]: () => void this.#send(`- ${pid}\n`) };
  }

  async #send(line: string): Promise<void> {
    // If someone killed the watcher, children may outlive the host. That is no reason to fail the work.
    await this.#watcher?.input.write(encoder.encode(line)).catch(() => {});
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const watcher = this.#watcher;
    this.#watcher = undefined;
    if (watcher) await release(watcher);
  }
}

/**
 * A new folder that sandboxed commands cannot read. It is removed when it is disposed of, or when the host ends, however
 * that happens. With `followsTmpdir`, the user can choose its disk.
 */
export async function temporaryFolder(
  prefix: string,
  { followsTmpdir = false } = {},
): Promise<{ path: string } & AsyncDisposable> {
  let chosen: string | undefined;
  const make = async () => {
    chosen = followsTmpdir ? privateRootInTmpdir() : undefined;
    // The name is short, because the path of a Unix socket can have only 107 bytes.
    const path = join(chosen ?? privateFolder(), prefix + crypto.randomUUID().slice(0, 6));
    await Deno.mkdir(path, { mode: 0o700 });
    return path;
  };

  removeOldTemporaryFiles();
  // The name may be taken, or another process may have removed the empty root in TMPDIR just now.
  const path = await make().catch(make);
  const watcher = startWatcher(REMOVE_AT_END, path, chosen ?? "");

  // The lock tells it from a folder that a power cut has left.
  const inUse = new DisposableStack();
  unlessThrown(() => inUse.use(Deno.openSync(path)).tryLockSync(false));
  return { path, [Symbol.asyncDispose]: () => release(watcher).finally(() => inUse.dispose()) };
}

/** Kills a process group. Returns false if there was none. */
export function killGroup(pid: number): boolean {
  try {
    Deno.kill(-pid, "SIGKILL");
    return true;
  } catch {
    return false;
  }
}

async function release({ process, input }: Watcher): Promise<void> {
  setKeepsHostAlive(process, true);
  await input.close().catch(() => {});
  await process.status;
}

function startWatcher(script: string, ...args: string[]): Watcher {
  const process = new Deno.Command("/bin/sh", {
    args: ["-c", `${IGNORE_SIGNALS}; ${script}`, "talaria-reaper", ...args],
    cwd: "/",
    clearEnv: true,
    detached: true,
    stdin: "piped",
    stdout: "null",
    stderr: "null",
  }).spawn();

  process.unref();
  return { process, input: process.stdin.getWriter() };
}

/** Sets whether a child keeps the host from exiting. It is safe to call on a child that has just died. */
export function setKeepsHostAlive(child: Deno.ChildProcess, keepsAlive: boolean): void {
  try {
    if (keepsAlive) child.ref();
    else child.unref();
  } catch (error) {
    // Deno frees a child's handle a moment before its status resolves, and in that moment both calls throw.
    if (!(error instanceof Deno.errors.BadResource)) throw error;
  }
}
