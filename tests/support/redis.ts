import { eventually } from "./processes.ts";
import { findProgram, freePort } from "./programs.ts";
import { scratchFolder } from "./runtime.ts";

export const REDIS = findProgram("redis-server", "valkey-server");

/** A real server on loopback that keeps nothing on disk. `restart` therefore loses all that it held. */
export async function redisServer(...more) {
  const folder = await scratchFolder();
  const port = freePort();
  const args = ["--bind", "127.0.0.1", "--port", `${port}`, "--save", "", "--dir", folder.path, ...more];

  async function start() {
    const child = new Deno.Command(REDIS, { args, stdout: "null" }).spawn();
    const answers = () => Deno.connect({ hostname: "127.0.0.1", port }).then((link) => !link.close(), () => false);
    await eventually(answers, "the queue's server listens");
    return child;
  }

  let child = await start();
  return {
    url: `redis://127.0.0.1:${port}`,
    /** The data of the jobs that no worker has. */
    async waiting() {
      const queue = new (await import("bullmq")).Queue("talaria", { connection: { host: "127.0.0.1", port } });
      return (await queue.getWaiting().finally(() => queue.close())).map((job) => job.data);
    },
    async restart() {
      await child[Symbol.asyncDispose]();
      child = await start();
    },
    async [Symbol.asyncDispose]() {
      await child[Symbol.asyncDispose]();
      await folder[Symbol.asyncDispose]();
    },
  };
}
