import { join } from "node:path";
import { descendantsOf, processOf } from "./process_tree.ts";

/** For the clients, the server and its sandboxes together. */
const CAP_MB = 3000;

const FILES = ["../limits/edges_test.ts", "default_limits.ts"].map((path) => join(import.meta.dirname, path));

/** Tries every limit in a process of its own, and ends it if its tree passes the cap. Gives breaches, by check. */
export async function limitsUnderCap() {
  const tests = new Deno.Command(Deno.execPath(), { args: ["test", "-A", "--no-check", ...FILES] }).spawn();
  let peakMb = 0;

  const sampler = setInterval(() => {
    const tree = [processOf(tests.pid), ...descendantsOf(tests.pid)];
    peakMb = Math.max(peakMb, Math.round(tree.reduce((sum, each) => sum + (each?.bytes ?? 0), 0) / 1e6));
    if (peakMb <= CAP_MB) return;

    clearInterval(sampler);
    tests.kill("SIGKILL");
  }, 100);

  const { success } = await tests.status;
  clearInterval(sampler);

  console.log(`The tree's peak: ${peakMb} MB.`);
  return {
    "limits": success ? [] : ["A test failed."],
    "memory cap": peakMb > CAP_MB ? [`The tree passed ${CAP_MB} MB.`] : [],
  };
}
