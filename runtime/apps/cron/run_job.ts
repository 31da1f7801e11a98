import { extname } from "node:path";
import type { Kernel } from "../../kernel.ts";
import { ToolError } from "../../lib/errors.ts";
import { stringifyField } from "../../lib/json.ts";
import { quote } from "../../lib/shell.ts";
import { clip } from "../../lib/text.ts";
import type { HostRun } from "../../runs/engines.ts";
import { findLanguage } from "../../runs/language.ts";
import type { Runner } from "../../runs/runner.ts";
import type { RunResult } from "../../runs/script.ts";
import type { PromptHandler } from "../../tool/prompt.ts";
import { type Principal, Scope } from "../../tool/scope.ts";
import type { Agent } from "../agent/agent.ts";
import type { AgentConfig } from "../agent/config.ts";
import type { AgentPrincipal, OpenModel } from "../agent/model.ts";
import { chatPrompt } from "../agent/system_prompt.ts";
import { hasScript, hasShellScript, type Job, type JobOutcome, usesModel, workerOf } from "./job.ts";
import type { JobStore } from "./job_store.ts";

const UNATTENDED = "You are running as a scheduled job, and nobody is there to answer you. Your last message is " +
  "delivered for you, so do not send it yourself. If there is nothing to report, answer only [SILENT].";

export interface RunJobDeps {
  kernel: Pick<Kernel, "runner" | "registry" | "secrets">;
  jobs: JobStore;
  agent: Agent;
  agentConfig: AgentConfig;
  openModel: OpenModel;
  /** Answers when a job's call needs approval. */
  onPrompt: PromptHandler;
}

interface FiringContext {
  job: Job;
  /** The scope that reads the job's file and its skills. */
  author: Scope;
  /** The scope that does the work. It may have fewer tools. */
  worker: Scope;
  signal: AbortSignal;
  onStart(runId: string): void;
}

/** Runs the job's script, and then its prompt. Each is a run in the journal, even if it could not start. */
export async function runJob(deps: RunJobDeps, job: Job, author: Principal, signal: AbortSignal): Promise<JobOutcome> {
  const { kernel: { runner, registry }, onPrompt, jobs } = deps;

  await using stack = new AsyncDisposableStack();
  const firing: FiringContext = {
    job,
    author: stack.use(new Scope(author, onPrompt)),
    worker: stack.use(new Scope(workerOf(job, author, registry), onPrompt)),
    signal,
    onStart(runId) {
      // The run has started, so it must continue even if its id cannot be stored.
      const saving = jobs.updateFiring(job.id, { runId }).catch(() => {});
      stack.defer(async () => void await saving);
    },
  };

  const runScript = hasShellScript(job.task) ? runShellScript : runInSandbox;
  const scripted = hasScript(job.task) ? jobOutcomeOf(await runScript(runner, firing)) : undefined;
  if (scripted && (scripted.status !== "ok" || !usesModel(job.task))) return scripted;

  const prompted = await runOnHost(runner, firing, { language: "prompt", code: job.task.prompt ?? "" }, async (run) => {
    await enterWorkdir(run, firing);
    await askModel(deps, firing, run, scripted?.output);
  });
  return jobOutcomeOf(prompted);
}

async function runOnHost(
  runner: Runner,
  { job, worker, signal, onStart }: FiringContext,
  source: { language: string; code: string },
  work: (run: HostRun) => Promise<void>,
): Promise<RunResult> {
  const notRepeatableReason =
    `The run was a scheduled job's ${source.language}. To fire it again, run the job with cronjob.`;
  const shown = { ...source, title: job.name, notRepeatableReason };

  const { id, done } = await runner.startOnHost(shown, { scope: worker, signal }, work);
  onStart(id);
  return await done;
}

async function runInSandbox(runner: Runner, firing: FiringContext): Promise<RunResult> {
  const { job: { task }, author, worker, worker: { principal }, signal } = firing;
  const { code, path = "", language = findLanguage(extname(path).slice(1)), inputs } = task;

  let started;
  try {
    const source = code ??
      (await runner.callTool("read_file", { path }, author, signal) as { content: string }).content;

    await runner.prepare(principal, signal);
    started = await runner.start({ code: source, language, inputs }, { principal, scope: worker, signal });
  } catch (error) {
    const source = { language: language ?? "python", code: code ?? "" };
    return await runOnHost(runner, firing, source, () => Promise.reject(error));
  }

  firing.onStart(started.id);
  return await started.done;
}

function runShellScript(runner: Runner, firing: FiringContext): Promise<RunResult> {
  const { job: { task }, worker } = firing;

  return runOnHost(runner, firing, { language: "shell", code: task.path! }, async (run) => {
    await enterWorkdir(run, firing);
    run.print(await runCommand(run, worker, "bash", task.path!));
  });
}

async function enterWorkdir(run: HostRun, { job: { task: { workdir } }, worker }: FiringContext): Promise<void> {
  if (workdir !== undefined) await runCommand(run, worker, "cd", workdir);
}

/** Runs `program` on a path in the workspace. Returns its output, or throws if it fails. */
async function runCommand(run: HostRun, scope: Scope, program: string, path: string): Promise<string> {
  await scope.machine.remote?.reach(run.signal);
  const cmd = `${program} ${quote(`${scope.machine.workspace}/${path}`)}`;

  const result = await run.callTool("terminal", { cmd }, scope);
  const { stdout, stderr, exit_code } = result as { stdout: string; stderr: string; exit_code: number };
  if (exit_code === 0) return stdout;

  run.print(stdout);
  throw new ToolError("failed", `${cmd} exited with ${exit_code}.\n${stderr}`.trimEnd());
}

/** Sends the job's prompt to a model, with no history. Prints the answer, or throws. */
async function askModel(deps: RunJobDeps, firing: FiringContext, run: HostRun, scriptOutput?: string): Promise<void> {
  const { kernel: { secrets }, agent, openModel, agentConfig, onPrompt } = deps;
  const { job: { task }, worker } = firing;

  const model = openModel({ provider: task.model?.provider, model: task.model?.model });
  const principal: AgentPrincipal = { ...worker.principal, model };
  await using scope = new Scope(principal, onPrompt);
  for (const [key, value] of worker.state) scope.state.set(key, value);

  const content = secrets.mask(await userMessage(deps, firing, run, scriptOutput));
  const { answer, error } = await agent.run({
    model,
    scope,
    system: `${await chatPrompt(scope, agentConfig.system_prompt)}\n\n${UNATTENDED}`,
    history: [{ role: "user", content }],
    maxTurns: agentConfig.max_turns,
    signal: run.signal,
    callTool: run.callTool,
  });

  run.print(answer);
  if (error !== null) throw new ToolError("failed", error);
}

async function userMessage(
  { jobs, agentConfig, kernel: { secrets } }: RunJobDeps,
  { job: { task, mandate }, author }: FiringContext,
  run: HostRun,
  scriptOutput?: string,
): Promise<string> {
  const parts: string[] = [];

  for (const name of task.skills) {
    const { content } = await run.callTool("skill_view", { name }, author) as { content: string };
    parts.push(`Follow the skill "${name}":\n${content}`);
  }
  for (const id of task.contextFrom) {
    const { name, last } = jobs.find(id, mandate.owner) ?? {};
    if (last?.output) parts.push(`The last output of the job "${name}":\n${last.output}`);
  }
  if (scriptOutput !== undefined) {
    const shown = clip(secrets.mask(scriptOutput), agentConfig.max_result_bytes, "\n[Cut short.]");
    parts.push(`The output of this job's script:\n${shown || "(none)"}`);
  }
  if (task.workdir !== undefined) parts.push(`Work in the folder ${task.workdir}. Your commands start there.`);

  return [...parts, task.prompt].filter(Boolean).join("\n\n");
}

/** If a script prints nothing, its last expression is the output. */
function jobOutcomeOf(run: RunResult): JobOutcome {
  const { status, output: printed, result = null, error } = run;
  const value = typeof result === "string" ? result : stringifyField(run, "result");
  const output = printed.trim() === "" && result !== null ? value : printed.trimEnd();

  if (status === "success") return { status: "ok", output, error: null };
  return { status: status === "interrupted" ? status : "error", output, error };
}
