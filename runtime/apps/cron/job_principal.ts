import type { Registry } from "../../tool/registry.ts";
import type { EnabledTools, Principal } from "../../tool/scope.ts";
import type { Job } from "./job.ts";

/** Jobs that made jobs could multiply, and a question could hold up a job for ever. */
const NOT_FOR_JOBS = ["cronjob", "clarify"];

/** The creator, less any tool that a caller who changed the job lacked. It reads the job's files, and delivers. */
export function authorOf(job: Job, creator: Principal, registry: Registry): Principal {
  const enabled = job.editors.reduce((left, list) => registry.narrow(left, list), creator.enabled);
  return { ...creator, enabled, origin: job.origin };
}

/** Whom the job's script and its model work as. */
export function workerOf({ task: { toolsets } }: Job, author: Principal, registry: Registry): Principal {
  const wanted = toolsets.length === 0 ? author.enabled : registry.narrow(author.enabled, toolsets);
  const filtered = new WeakMap<object, EnabledTools["tools"]>();

  const enabled: EnabledTools = {
    safe: wanted.safe,
    reaches: wanted.reaches,
    // The journal keeps these names for a resume, so they must stand for no more than the job has.
    get named() {
      return new Set(this.tools.keys());
    },
    get tools() {
      return filtered.getOrInsertComputed(
        wanted.tools,
        () => new Map(wanted.tools.entries().filter(([name]) => !NOT_FOR_JOBS.includes(name))),
      );
    },
  };
  return { ...author, enabled };
}

export function maySend({ enabled }: Principal): boolean {
  return enabled.tools.has("send_message") && !enabled.safe;
}
