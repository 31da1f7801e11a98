/**
 * Reads "+ pid" and "- pid" lines. Its input ends when the host does, however that happens; it then kills the process
 * groups that are still listed.
 */
const WATCH_LOOP = `
groups=' '
while read -r change pid; do
  case $change$groups in
    +*) groups="$groups$pid " ;;
    -*" $pid "*) groups="\${groups%% $pid *} \${groups#* $pid }" ;;
  esac
done
for pid in $groups; do kill -s KILL -- "-$pid" "$pid"; done`;

const encoder = new TextEncoder();

/** Sees to it that no child outlives the host, even when the host is killed and the child is too busy to notice. */
export class Reaper implements AsyncDisposable {
  #watcher?: { process: Deno.ChildProcess; input: WritableStreamDefaultWriter<Uint8Array> };

  /**
   * Guards the process group that `pid` leads, which is to say a child spawned with `detached: true`. Give the child
   * no work before this resolves. Dispose of the result once the group is gone, as its number may be given out again.
   */
  async guard(pid: number): Promise<Disposable> {
    this.#watcher ??= startWatcher();
    await this.#tell(`+ ${pid}\n`);
    return { [Symbol.dispose]: () => void this.#tell(`- ${pid}\n`) };
  }

  async #tell(line: string): Promise<void> {
    // A watcher that someone killed costs the guarantee, which is no reason to fail the work.
    await this.#watcher?.input.write(encoder.encode(line)).catch(() => {});
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (!this.#watcher) return;

    const { process, input } = this.#watcher;
    this.#watcher = undefined;
    process.ref();
    await input.close().catch(() => {});
    await process.status;
  }
}

/** Kills a process group, and says whether there was one. */
export function killGroup(pid: number): boolean {
  try {
    Deno.kill(-pid, "SIGKILL");
    return true;
  } catch {
    return false;
  }
}

function startWatcher(): { process: Deno.ChildProcess; input: WritableStreamDefaultWriter<Uint8Array> } {
  const process = new Deno.Command("/bin/sh", {
    args: ["-c", WATCH_LOOP, "talaria-reaper"],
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
