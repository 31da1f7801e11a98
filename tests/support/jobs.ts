import { eventually } from "./processes.ts";

/** Calls the `cronjob` tool through `call`. By default, jobs are JavaScript and are due far in the future. */
export function cronClient(call) {
  const act = (action, args) => call("cronjob", { action, ...args });
  const list = async () => (await act("list")).jobs;
  const find = async (id) => (await list()).find(({ job_id }) => job_id === id);

  const create = async (args) =>
    (await act("create", { schedule: "every 1d", ...args.code && { language: "javascript" }, ...args })).job_id;

  /** Waits until `holds` is true of the job: by default, until it has fired. */
  const until = (id, holds = (job) => job.last_status) =>
    eventually(async () => {
      const job = await find(id);
      return holds(job) && job;
    }, `the job ${id} has got there`);

  async function fireOnce(args) {
    const job_id = await create(args);
    await act("run", { job_id });
    return await until(job_id);
  }

  return { act, list, find, create, until, fireOnce };
}
