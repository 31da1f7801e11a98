/** What Linux says of a process and its descendants. Any of them may end while it is being read. */

const PAGE_BYTES = 4096;
const ESTABLISHED = "01";

function unlessGone(read, fallback) {
  try {
    return read();
  } catch {
    return fallback;
  }
}

const textOf = (path) => unlessGone(() => Deno.readTextFileSync(path), "");
const namesIn = (folder) => unlessGone(() => Array.from(Deno.readDirSync(folder), ({ name }) => name), []);

/** `identity` holds the time of birth too, since a process id is given out again. */
export function processOf(pid) {
  const stat = textOf(`/proc/${pid}/stat`);
  if (!stat) return undefined;

  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return {
    pid,
    parent: Number(fields[1]),
    identity: `${pid}@${fields[19]}`,
    isZombie: fields[0] === "Z",
    bytes: Number(fields[21]) * PAGE_BYTES,
  };
}

export function allProcesses() {
  return namesIn("/proc").filter((name) => /^\d+$/.test(name)).flatMap((name) => processOf(Number(name)) ?? []);
}

export function descendantsOf(root) {
  const byParent = Map.groupBy(allProcesses(), ({ parent }) => parent);
  const below = (pid) => (byParent.get(pid) ?? []).flatMap((child) => [child, ...below(child.pid)]);

  return below(root).map((process) => ({ ...process, kind: kindOf(process) }));
}

export const commandOf = (pid) => textOf(`/proc/${pid}/cmdline`).replaceAll("\0", " ");
export const folderOf = (pid) => unlessGone(() => Deno.readLinkSync(`/proc/${pid}/cwd`), "");

function kindOf({ pid, parent, isZombie }) {
  const command = commandOf(pid);

  if (isZombie) return "zombie";
  if (command.includes("talaria-reaper")) return "reaper";
  if (command.includes("files/process/main.ts")) return "files";
  if (command.includes("spawner_main.ts")) return "spawner";

  // A forked process has its template's command.
  const [, engine] = /guest\/(python|javascript)\//.exec(command) ?? [];
  const isTemplate = command.includes("warm_up") && commandOf(parent) !== command;
  return engine ? engine + (isTemplate ? " template" : "") : "shell";
}

/** What each descriptor leads to. A connection that both ends still hold is called "connection". */
export function descriptorsOf(pid) {
  const rows = textOf(`/proc/${pid}/net/tcp`).split("\n").map((row) => row.trim().split(/\s+/));
  const connected = new Set(rows.filter((row) => row[3] === ESTABLISHED).map((row) => `socket:[${row[9]}]`));

  return namesIn(`/proc/${pid}/fd`)
    .flatMap((name) => unlessGone(() => Deno.readLinkSync(`/proc/${pid}/fd/${name}`), []))
    .map((target) => connected.has(target) ? "connection" : target.replace(/:\[\d+\]$/, ""));
}
