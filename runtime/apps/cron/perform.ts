import { extname } from "node:path";
import { ToolError } from "../../lib/errors.ts";
import { stringifyJson } from "../../lib/json.ts";
import { quote } from "../../lib/shell.ts";
import { languageCalled } from "../../runs/language.ts";
import type { RunResult } from "../../runs/script.ts";
import { type Principal, Scope } from "../../tool/scope.ts";
import { askModel } from "./ask_model.ts";
import type { Occasion, PerformDeps } from "./context.ts";
import { hasScript, hasShellScript, type Job, type Outcome, usesModel } from "./job.ts";
import { workerOf } from "./job_principal.ts";
import { type RecordedRun, recordRun } from "./recorded_run.ts";

/** Runs the job's script, and then its prompt. Each is a run in the journal, even if it could not begin. */
export async function perform(deps: PerformDeps, job: Job, author: Principal, signal: AbortSignal): Promise<Outcome> {
  const { kernel, onPrompt, jobs } = deps;

  await using scopes = new AsyncDisposableStack();
  const occasion: Occasion = {
    job,
    author: scopes.use(new Scope(author, onPrompt)),
    worker: scopes.use(new Scope(workerOf(job, author, kernel.registry), onPrompt)),
    signal,
    onStart(runId) {
      // The run has begun, and must be seen to its end even if the store will not say which it is.
      const noted = jobs.whenUnlocked(() =>
        jobs.change(job.id, ({ current }) => void Object.assign(current ?? {}, { runId }))
      ).catch(() => {});
      scopes.defer(async () => void await noted);
    },
  };

  const runScript = hasShellScript(job.task) ? runShellScript : runInSandbox;
  const scripted = hasScript(job.task) ? outcomeOf(await runScript(deps, occasion)) : undefined;
  if (scripted && (scripted.status !== "ok" || !usesModel(job.task))) return scripted;

  const prompt = { language: "prompt", code: job.task.prompt ?? "" };
  return outcomeOf(
    await recordRun(kernel, occasion, prompt, async (run) => {
      await enterWorkdir(run, occasion);
      await askModel(deps, occasion, run, scripted?.output);
    }),
  );
}

async function runInSandbox({ kernel }: PerformDeps, occasion: Occasion): Promise<RunResult> {
  const { job: { task }, author, worker, signal } = occasion;
  const { code, path = "", language = languageCalled(extname(path).slice(1)), inputs } = task;
  const { runner } = kernel;

  let started;
  try {
    const source = code ??
      (await runner.callTool("read_file", { path }, author, signal) as { content: string }).content;

    await runner.prepare(worker.principal, signal);
    started = await runner.start({ code: source, language, inputs }, {
      principal: worker.principal,
      scope: worker,
      signal,
    });
  } catch (error) {
    return await recordRun(kernel, occasion, { language: language ?? "python", code: code ?? "" }, () => {
      throw error;
    });
  }

  occasion.onStart(started.id);
  return await started.done;
}

function runShellScript({ kernel }: PerformDeps, occasion: Occasion): Promise<RunResult> {
  const { job: { task }, worker } = occasion;

  return recordRun(kernel, occasion, { language: "shell", code: task.path! }, async (run) => {
    await enterWorkdir(run, occasion);
    run.print(await command(run, worker, `bash ${await shellPath(task.path!, worker, run)}`));
  });
}

async function enterWorkdir(run: RecordedRun, { job: { task: { workdir } }, worker }: Occasion): Promise<void> {
  if (workdir !== undefined) await command(run, worker, `cd ${await shellPath(workdir, worker, run)}`);
}

/** A path of the workspace, as one word of a command. */
async function shellPath(path: string, { machine }: Scope, { signal }: RecordedRun): Promise<string> {
  await machine.remote?.reach(signal);
  return quote(`${machine.workspace}/${path}`);
}

async function command(run: RecordedRun, scope: Scope, cmd: string): Promise<string> {
  const { stdout, stderr, exit_code } = await run.call<{ stdout: string; stderr: string; exit_code: number }>(
    scope,
    "terminal",
    { cmd },
  );
  if (exit_code === 0) return stdout;

  run.print(stdout);
  throw new ToolError("failed", `${cmd} exited with ${exit_code}.\n${stderr}`.trimEnd());
}

/** A script that prints nothing speaks through its last expression. */
function outcomeOf({ status, output: printed, result = null, error }: RunResult): Outcome {
  const value = typeof result === "string" ? result : stringifyJson(result);
  const output = printed.trim() === "" && result !== null ? value : printed.trimEnd();

  if (status === "success") return { status: "ok", output, error: null };
  return { status: status === "interrupted" ? status : "error", output, error };
}
