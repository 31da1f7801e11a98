import { ERROR_CODES, ToolError } from "../../lib/errors.ts";
import { isRecord, parseJson } from "../../lib/json.ts";
import { clip } from "../../lib/text.ts";
import { Scope } from "../../tool/scope.ts";
import type { AgentEvent } from "../agent/agent.ts";
import { argumentsOf } from "../agent/call_arguments.ts";
import type { ToolMessage } from "../agent/message.ts";
import type { AgentPrincipal } from "../agent/model.ts";
import { chatPrompt } from "../agent/system_prompt.ts";
import type { Occasion, PerformDeps } from "./context.ts";
import type { RecordedRun } from "./recorded_run.ts";

const UNATTENDED = "You are running as a scheduled job, and nobody is there to answer you. Your last message is " +
  "delivered for you, so do not send it yourself. If there is nothing to report, answer only [SILENT].";

/** Puts the job's prompt to a model that has heard nothing before. Prints its answer, or throws. */
export async function askModel(
  deps: PerformDeps,
  occasion: Occasion,
  run: RecordedRun,
  scriptOutput?: string,
): Promise<void> {
  const { kernel: { secrets }, agent, openModel, agentConfig, onPrompt } = deps;
  const { job: { task }, worker } = occasion;
  if (!openModel || !agentConfig) throw new ToolError("unavailable", "Only `talaria serve` can fire a prompt.");

  const model = openModel({ provider: task.model?.provider, model: task.model?.model });
  const principal: AgentPrincipal = { ...worker.principal, model };
  await using scope = new Scope(principal, onPrompt);
  for (const [key, value] of worker.state) scope.state.set(key, value);

  const content = secrets.mask(await messageFor(deps, occasion, run, scriptOutput));
  const { answer, error } = await agent.run({
    model,
    scope,
    system: `${await chatPrompt(scope, agentConfig.system_prompt)}\n\n${UNATTENDED}`,
    history: [{ role: "user", content }],
    maxTurns: agentConfig.max_turns,
    signal: run.signal,
    onEvent: noteCallsIn(run),
  });

  run.print(answer);
  if (error !== null) throw new ToolError("failed", error);
}

async function messageFor(
  { jobs, agentConfig, kernel: { secrets } }: PerformDeps,
  { job: { task, mandate }, author }: Occasion,
  run: RecordedRun,
  scriptOutput?: string,
): Promise<string> {
  const parts: string[] = [];

  for (const name of task.skills) {
    const { content } = await run.call<{ content: string }>(author, "skill_view", { name });
    parts.push(`Follow the skill "${name}":\n${content}`);
  }
  for (const id of task.contextFrom) {
    const { name, last } = jobs.find(id, mandate.owner) ?? {};
    if (last?.output) parts.push(`The last output of the job "${name}":\n${last.output}`);
  }
  if (scriptOutput !== undefined) {
    const shown = clip(secrets.mask(scriptOutput), agentConfig!.max_result_bytes, "\n[Cut short.]");
    parts.push(`The output of this job's script:\n${shown || "(none)"}`);
  }
  if (task.workdir !== undefined) parts.push(`Work in the folder ${task.workdir}. Your commands start there.`);

  return [...parts, task.prompt].filter(Boolean).join("\n\n");
}

/** Results come in the order of their calls. */
function noteCallsIn(run: RecordedRun): (event: AgentEvent) => void {
  const unanswered: ((result: unknown) => void)[] = [];

  return (event) => {
    if (event.type !== "message") return;

    const { message } = event;
    if (message.role === "tool") unanswered.shift()?.(resultIn(message));
    if (message.role !== "assistant") return;

    for (const call of message.tool_calls) {
      const args = argumentsOf(call);
      unanswered.push(run.note(call.name, args instanceof ToolError ? {} : args));
    }
  };
}

function resultIn({ content, failed }: ToolMessage): unknown {
  let result: unknown;
  try {
    result = parseJson(content);
  } catch {
    return content;
  }

  const { error, error_code } = isRecord(result) ? result : {};
  const code = ERROR_CODES.find((code) => code === error_code);
  return failed && code ? new ToolError(code, String(error)) : result;
}
