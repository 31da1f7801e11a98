/** The system's limits on open files and on processes, which hundreds of sandboxes can reach before memory runs out. */

import { dirname, join } from "node:path";
import { messageOf, ToolError, unlessThrown } from "../lib/errors.ts";

/** Sandboxes leave a quarter of each limit, and this much more, for templates, spares, tools and connections. */
const RESERVED = 48;
const SHARE = 3 / 4;

export interface SystemLimit {
  /** What messages call it. */
  name: string;
  /** Matches the system's error when it has been reached. */
  error: RegExp;
  read(): number;
  /** What a sandbox takes of it, and what its run may add. */
  cost: { forked: number; booted: number; run: number };
}

const LIMITS: SystemLimit[] = [
  {
    name: "the limit on open files (ulimit -n)",
    error: /Too many open files|\bE[MN]FILE\b/i,
    read: () => resourceLimit("open files"),
    // The file process has the same limit as the host, and holds a run's pipes and records.
    cost: { forked: 1, booted: 4, run: 5 },
  },
  {
    name: "the limit on processes (ulimit -u, or the container's or service's own)",
    error: /Resource temporarily unavailable/,
    read: () => Math.min(resourceLimit("processes"), controlGroupTasks()),
    // Each thread counts.
    cost: { forked: 1, booted: 8, run: 0 },
  },
];

export interface Demand {
  runs: number;
  idleSessions: number;
  isForked: boolean;
}

/** Says whether the limits leave room for more sandboxes. They are read once, when first needed, and only on Linux. */
export class SystemLimits {
  #available?: number[];

  /** The limit of whose available part the demand takes this share or more, if there is one. */
  reachedBy({ runs, idleSessions, isForked }: Demand, share = 1): SystemLimit | undefined {
    const available = this.#available ??= LIMITS.map(({ read }) => SHARE * read() - RESERVED);

    return LIMITS.find(({ cost }, at) => {
      const taken = (runs + idleSessions) * (isForked ? cost.forked : cost.booted) + runs * cost.run;
      return taken >= share * available[at]!;
    });
  }
}

/** If a process failed to start because one of the limits was reached, returns an error that says so. */
export function systemLimitError(cause: unknown): ToolError | undefined {
  const limit = LIMITS.find(({ error }) => error.test(messageOf(cause)));
  const hint = "Raise it, or lower sandbox.pool_size and code_execution.max_session_kernels.";

  return limit && new ToolError("failed", `The sandbox did not start: ${limit.name} is reached. ${hint}`, { cause });
}

function resourceLimit(name: string): number {
  return Number(new RegExp(`^Max ${name} +(\\d+)`, "m").exec(textOf("/proc/self/limits"))?.[1] ?? Infinity);
}

/** The lowest `pids.max` of this process's control group and of those above it. */
function controlGroupTasks(): number {
  const [, version1, path = "/"] = /^(?:0:|\d+:(pids)):(\/.*)$/m.exec(textOf("/proc/self/cgroup")) ?? [];
  let lowest = Infinity;

  for (let group = path;; group = dirname(group)) {
    lowest = Math.min(lowest, Number(textOf(join("/sys/fs/cgroup", version1 ?? "", group, "pids.max"))) || Infinity);
    if (group === "/") return lowest;
  }
}

function textOf(path: string): string {
  return unlessThrown(() => Deno.readTextFileSync(path)) ?? "";
}
