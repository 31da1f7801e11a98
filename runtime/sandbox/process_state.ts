/** What the system reports about a sandbox process. */
export interface ProcessState {
  /** Its memory, without the pages of programs and libraries. On macOS, with them. */
  bytes: number;
  /** Whether its main thread is running or ready to run. A blocked one is not. */
  isRunnable: boolean;
  /** Changes whenever the process has run. */
  activity: string;
}

/** Resolves to `undefined` if the process is gone. */
export async function processState(pid: number): Promise<ProcessState | undefined> {
  try {
    return Deno.build.os === "linux" ? fromProc(pid) : await fromPs(pid);
  } catch {
    return undefined;
  }
}

function fromProc(pid: number): ProcessState {
  const status = Deno.readTextFileSync(`/proc/${pid}/status`);
  const field = (name: string) => new RegExp(`^${name}:\\s*(\\S+)`, "m").exec(status)?.[1];

  return {
    bytes: 1024 * (Number(field("RssAnon") ?? field("VmRSS") ?? 0) + Number(field("VmSwap") ?? 0)),
    isRunnable: field("State") === "R",
    activity: `${field("voluntary_ctxt_switches")} ${field("nonvoluntary_ctxt_switches")}`,
  };
}

async function fromPs(pid: number): Promise<ProcessState | undefined> {
  const { stdout } = await new Deno.Command("/bin/ps", { args: ["-o", "rss=,state=,time=", "-p", `${pid}`] }).output();
  const [kilobytes, state, time = ""] = new TextDecoder().decode(stdout).trim().split(/\s+/);

  return state ? { bytes: 1024 * Number(kilobytes), isRunnable: state.startsWith("R"), activity: time } : undefined;
}
