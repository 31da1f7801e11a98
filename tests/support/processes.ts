import { readFile } from "node:fs/promises";

async function processTable() {
  const { stdout } = await new Deno.Command("ps", { args: ["-Aww", "-o", "pid=,ppid=,stat=,args="] }).output();

  return new TextDecoder().decode(stdout).trim().split("\n").map((line) => {
    const [, pid, parent, state, command] = /^\s*(\d+)\s+(\d+)\s+(\S+)\s*(.*)$/.exec(line) ?? [];
    return { pid: Number(pid), parent: Number(parent), state, command };
  }).filter(({ state }) => !state?.startsWith("Z"));
}

export async function childrenOf(parent) {
  return (await processTable()).filter((process) => process.parent === parent);
}

export async function descendantsOf(root) {
  const byParent = Map.groupBy(await processTable(), ({ parent }) => parent);
  const below = (pid) => (byParent.get(pid) ?? []).flatMap((child) => [child, ...below(child.pid)]);
  return below(root);
}

export async function isRunning(pid) {
  // Tests ask this every few milliseconds, and `ps` reads every process.
  if (Deno.build.os === "linux") {
    return /\) [^Z][^)]*$/.test(await readFile(`/proc/${pid}/stat`, "utf8").catch(() => ""));
  }
  return (await processTable()).some((process) => process.pid === pid);
}

/** For changes that raise no event, such as the death of another process's child. */
export async function eventually(condition, what) {
  for (const giveUpAt = Date.now() + 30_000; Date.now() < giveUpAt;) {
    const value = await condition();
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  throw new Error(`Gave up waiting until ${what}.`);
}
