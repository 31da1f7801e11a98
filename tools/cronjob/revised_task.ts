import { relative } from "node:path";
import type { Job, Task } from "../../runtime/apps/cron/job.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { isWithin } from "../../runtime/lib/paths.ts";
import type { MachineInfo } from "../../runtime/tool/machine_info.ts";
import { resolvePath } from "../file/paths.ts";
import type { Request } from "./shapes.ts";

const SCRIPT_FILE = /^[^\n(=;#]*\.(py|m?js|m?ts|sh|bash)$/i;

/** Far likelier the name of a file than a whole program. */
const OTHER_FILE = /^[a-z_.~/][\w.~-]*[./][\w./~-]*$/i;

/** `before`, with what the request says of it. What is left out stays, and what is empty is cleared. */
export function revisedTask(
  { task: before, origin }: Pick<Job, "task" | "origin">,
  request: Request,
  machine: MachineInfo,
): Task {
  const { prompt, language, inputs, no_agent, skills, model, context_from, enabled_toolsets, workdir } = request;
  const task = { ...before, ...sourceIn(request, before, machine) };

  if (prompt !== undefined) task.prompt = unlessBlank(prompt);
  if (language !== undefined) task.language = language;
  if (inputs !== undefined) task.inputs = Object.keys(inputs).length > 0 ? inputs : undefined;
  if (no_agent !== undefined) task.noAgent = no_agent || undefined;
  if (skills !== undefined) task.skills = listed(skills);
  if (model !== undefined) task.model = choiceOf(model);
  if (context_from !== undefined) task.contextFrom = listed(context_from);
  if (enabled_toolsets !== undefined) task.toolsets = listed(enabled_toolsets);
  if (workdir !== undefined) task.workdir = fromWorkspace("workdir", workdir.trim(), machine) || undefined;

  task.deliver = (request.deliver ?? task.deliver) || (origin ? "origin" : "local");
  return task;
}

/** Hermes' `script` is a path, but whoever has not heard so passes source. */
function sourceIn({ code, script }: Request, before: Task, machine: MachineInfo): Partial<Task> {
  if (code === undefined && script === undefined) return {};
  if (unlessBlank(code) && unlessBlank(script)) throw invalid("script", "A job has one script. Give this or code.");

  const name = script?.trim() ?? "";
  if (SCRIPT_FILE.test(name)) {
    return { code: undefined, path: fromWorkspace("script", name, machine), language: undefined };
  }
  if (OTHER_FILE.test(name)) {
    throw invalid("script", "A script's file must end in .py, .js, .ts or .sh. If this is source, give it as code.");
  }

  const source = unlessBlank(code) ?? unlessBlank(script);
  return { code: source, path: undefined, language: source === undefined ? undefined : before.language };
}

function fromWorkspace(field: string, path: string, machine: MachineInfo): string {
  const absolute = resolvePath(path, machine);

  if (path.includes("\0")) throw invalid(field, "A path cannot hold a NUL character.");
  if (!isWithin(absolute, machine.workspace)) {
    throw invalid(field, `${path} is outside the workspace, ${machine.workspace}. Give a path inside it.`);
  }
  return relative(machine.workspace, absolute);
}

function choiceOf(given: NonNullable<Request["model"]>): Task["model"] {
  const named = typeof given === "string" ? { model: given, provider: null } : given;
  const choice = { provider: named.provider?.trim() || undefined, model: named.model?.trim() || undefined };

  return choice.provider || choice.model ? choice : undefined;
}

function listed(given: string | string[]): string[] {
  const items = typeof given === "string" ? given.split(",") : given;
  return [...new Set(items.map((item) => item.trim()).filter(Boolean))];
}

function unlessBlank(text?: string): string | undefined {
  return text?.trim() ? text : undefined;
}

function invalid(field: string, problem: string): ToolError {
  return new ToolError("invalid_arguments", `${field}: ${problem}`);
}
