import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { scratchFolder } from "../../support/runtime.ts";

/** Starts a peer's driver in `workspace`, with a scratch home and none of our environment but the PATH. */
export async function startDriver(peer, python, workspace) {
  await using stack = new AsyncDisposableStack();
  const home = stack.use(await scratchFolder(peer.homeFiles)).path;

  const child = stack.use(new Deno.Command(python, {
    args: [join(import.meta.dirname, peer.driver)],
    cwd: workspace,
    clearEnv: true,
    env: { PATH: Deno.env.get("PATH"), LANG: "C.UTF-8", HOME: home, HERMES_HOME: home, TMPDIR: home },
    stdin: "piped",
    stdout: "piped",
  }).spawn());
  const requests = child.stdin.getWriter();
  const replies = createInterface({ input: Readable.fromWeb(child.stdout) })[Symbol.asyncIterator]();

  // At the end of its input a driver stops its own workers, which a signal would not let it do.
  stack.defer(() => Promise.allSettled([requests.close(), child.status]));

  /** Gives `{ ms, output }`. The driver keeps the time, so that this pipe is not counted against the peer. */
  async function run(script, repeats = 1) {
    await requests.write(new TextEncoder().encode(`${JSON.stringify({ code: peer.translate(script), repeats })}\n`));

    const { done, value } = await replies.next();
    if (done) throw new Error(`The driver of ${peer.name} stopped. Its traceback is above.`);
    return JSON.parse(value);
  }

  const owned = stack.move();
  return { peer, run, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}
