import { join } from "node:path";
import { deliveryTool } from "../../runtime/apps/cron/fire.ts";
import {
  authorOf,
  hasScript,
  hasShellScript,
  type Job,
  maySend,
  type Task,
  usesModel,
  workerOf,
} from "../../runtime/apps/cron/job.ts";
import { type ErrorCode, ToolError } from "../../runtime/lib/errors.ts";
import { checkDepth, stringifyJson } from "../../runtime/lib/json.ts";
import { exceedsBytes } from "../../runtime/lib/limits.ts";
import { isWithin } from "../../runtime/lib/paths.ts";
import { unfence } from "../../runtime/runs/language.ts";
import { type Principal, Scope } from "../../runtime/tool/scope.ts";
import { type ActionContext, throwNoSuchJob } from "./context.ts";
import type { CronjobRequest } from "./schemas.ts";

const MAX_TASK_KIB = 256;

/** Throws now for problems that would otherwise fail every firing, when nobody is watching. */
export async function checkTask(context: ActionContext, job: Job, request: CronjobRequest): Promise<void> {
  const { kernel: { registry }, scope: { principal } } = context;
  const { task, mandate } = job;

  // A caller that has more tools than the creator had cannot lend them to the job.
  const enabled = registry.narrow(principal.enabled, mandate.toolsets);
  const author = authorOf(job, { ...principal, enabled }, registry);

  checkShape(task, request);
  checkTools(context, job, author);
  await checkDelivery(context, job, author);
  for (const id of request.context_from ? task.contextFrom : []) {
    context.jobs.find(id, mandate.owner) ?? throwNoSuchJob(id);
  }

  if (task.workdir !== undefined) await checkWorkdir(context, task.workdir);

  const tryCall = (field: string, tool: string, args: object) =>
    tryStep(author, field, (scope) => context.kernel.runner.callTool(tool, args, scope, context.signal));

  if (task.path !== undefined) await tryCall("script", "read_file", { path: task.path, limit: 1 });
  for (const name of task.skills) await tryCall("skills", "skill_view", { name });
}

function checkShape(task: Task, request: CronjobRequest): void {
  if (task.noAgent && !hasScript(task)) {
    throwFieldError("no_agent", "The job then needs a script. Give script or code.");
  }
  if (!hasScript(task) && !usesModel(task)) {
    throwFieldError("prompt", "A job needs something to do. Give prompt, code or script.");
  }

  const json = stringifyJson(task);
  checkDepth(json);
  if (exceedsBytes(json, MAX_TASK_KIB * 1024)) {
    throw new ToolError("limit_exceeded", `The job is larger than ${MAX_TASK_KIB} KiB. Move its bulk to a file.`);
  }
  if (/^#!.*\b(ba)?sh\b/.test(task.code ?? "")) {
    throwFieldError("code", "Save a shell script as a .sh file, and give that as script.");
  }
  if (task.code !== undefined) unfence(task.code, task.language);

  const isSandboxed = hasScript(task) && !hasShellScript(task);
  if (request.inputs && task.inputs && !isSandboxed) {
    throwFieldError("inputs", "Only a Python, JavaScript or TypeScript script has inputs. Leave them out.");
  }
  if (usesModel(task)) return;

  const forModels = { skills: task.skills[0], model: task.model, context_from: task.contextFrom[0] };
  for (const [field, value] of Object.entries(forModels)) {
    if (value && field in request) {
      throwFieldError(field, "This is for a model, and the job is only a script. Leave it out.");
    }
  }
  if (task.workdir !== undefined && isSandboxed) {
    throwFieldError(
      "workdir",
      "It is for a prompt or a shell script. Other scripts start in the workspace: name the folder there.",
    );
  }
}

function checkTools({ kernel: { registry } }: ActionContext, job: Job, author: Principal): void {
  const { task } = job;

  for (const name of task.toolsets) {
    const problem = registry.problemWithName(name);
    if (problem) throwFieldError("enabled_toolsets", problem);

    const { size: offered } = registry.select([name]).tools;
    if (offered > 0 && registry.narrow(author.enabled, [name]).tools.size === 0) {
      throwFieldError(
        "enabled_toolsets",
        `The job's creator does not have ${name}, so the job cannot. Leave it out.`,
        "not_enabled",
      );
    }
  }

  if (workerOf(job, author, registry).enabled.tools.has("terminal")) return;
  if (hasShellScript(task)) throwFieldError("script", "A shell script needs the terminal toolset.", "not_enabled");
  if (task.workdir !== undefined) {
    throwFieldError("workdir", "It needs the terminal toolset. Leave it out.", "not_enabled");
  }
}

async function checkDelivery(
  context: ActionContext,
  { task: { deliver }, origin }: Job,
  author: Principal,
): Promise<void> {
  const { messengers, kernel, signal } = context;
  if (["origin", "local", origin].includes(deliver)) return;

  if (!maySend(author)) {
    const hint = 'Enable the messaging toolset, or deliver to "origin" or "local".';
    throwFieldError(
      "deliver",
      `Sending to ${deliver} needs send_message, which is not enabled. ${hint}`,
      "not_enabled",
    );
  }
  messengers.check(deliver);

  // The same call as a delivery, under another name because it sends nothing.
  const dryRun = { ...deliveryTool(() => Promise.resolve()), name: "cron.check_delivery" as const };
  const args = { target: deliver, message: "" };
  await tryStep(author, "deliver", (scope) => kernel.runner.callTool(dryRun, args, scope, signal));
}

async function checkWorkdir({ scope: { machine }, signal }: ActionContext, workdir: string): Promise<void> {
  await machine.remote?.reach(signal);

  const paths = [machine.workspace, join(machine.workspace, workdir)];
  if (!machine.remote && !(await Deno.stat(paths[1]!).catch(() => undefined))?.isDirectory) {
    throwFieldError("workdir", `The workspace has no folder ${workdir}. Create it first.`, "not_found");
  }

  const [root, folder] =
    await (machine.remote?.realPaths(paths, signal) ?? Promise.all(paths.map((p) => Deno.realPath(p))));
  if (!isWithin(folder!, root!)) {
    throwFieldError("workdir", `${workdir} leads outside the workspace. Give a folder inside it.`);
  }
}

/** Tries one step of a firing. A step that needs approval counts as fine, because each firing will ask for it. */
async function tryStep(
  author: Principal,
  field: string,
  step: (scope: Scope) => Promise<unknown>,
): Promise<void> {
  let wouldAsk = false;
  await using scope = new Scope(author, () => {
    wouldAsk = true;
    return Promise.resolve("deny");
  });

  try {
    await step(scope);
  } catch (error) {
    if (wouldAsk) return;

    const { message, code } = ToolError.from(error);
    throwFieldError(field, message, code);
  }
}

function throwFieldError(field: string, problem: string, code: ErrorCode = "invalid_arguments"): never {
  throw new ToolError(code, `${field}: ${problem}`);
}
