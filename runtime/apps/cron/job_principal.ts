import type { Registry } from "../../tool/registry.ts";
import type { Principal, Selection } from "../../tool/scope.ts";
import type { Job } from "./job.ts";

/** Jobs that made jobs could multiply, and a question could hold up a job for ever. */
const NOT_FOR_JOBS = ["cronjob", "clarify"];

/** The creator, less any tool that a caller who changed the job lacked. It reads the job's files, and delivers. */
export function authorOf(job: Job, creator: Principal, registry: Registry): Principal {
  const selection = job.editors.reduce((left, list) => registry.narrow(left, list), creator.selection);
  return { ...creator, selection, origin: job.origin };
}

/** Whom the job's script and its model work as. */
export function workerOf({ task: { toolsets } }: Job, author: Principal, registry: Registry): Principal {
  const wanted = toolsets.length === 0 ? author.selection : registry.narrow(author.selection, toolsets);
  const filtered = new WeakMap<object, Selection["tools"]>();

  const selection: Selection = {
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
  return { ...author, selection };
}

export function maySend({ selection }: Principal): boolean {
  return selection.tools.has("send_message") && !selection.safe;
}
