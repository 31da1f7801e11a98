import type { RunDetail, Runs } from "../../mod.ts";
import { STATUSES } from "../../runtime/journal/run_index.ts";
import { abridge, stringifyField, stringifyJson } from "../../runtime/lib/json.ts";
import { visible } from "../../runtime/lib/text.ts";
import { EXIT } from "../exit_status.ts";
import { parseInteger, type SharedFlags, UsageError } from "../flags.ts";
import { Interruption } from "../interruption.ts";
import { FOR_ONE_SCRIPT, openRuntime } from "../open_runtime.ts";
import { followRun } from "../ui/follow_run.ts";
import { formatSeconds, formatTable, formatTime } from "../ui/format.ts";
import { stderr, stdout } from "../ui/output.ts";
import { saveDisplays } from "../ui/save_displays.ts";

interface ListFlags extends SharedFlags {
  status?: string;
  limit?: string;
  metadata?: Record<string, string>;
  search?: string;
}

export async function runsList(flags: ListFlags): Promise<number> {
  const limit = parseInteger(flags.limit, "--limit", { min: 1, max: 1_000_000 }) ?? 20;
  const status = STATUSES.find((known) => known === flags.status);
  if (flags.status !== status) throw new UsageError(`--status takes one of: ${STATUSES.join(", ")}.`);

  await using runtime = await openRuntime(flags);
  const { metadata, search } = flags;
  const { runs, next_cursor } = runtime.runs.list({ status, limit, metadata, search });

  if (flags.json) {
    stdout.json(runs, { compact: true });
  } else if (runs.length === 0) {
    stderr.line(metadata || search ? "No run matches." : status ? `No run is ${status}.` : "There are no runs yet.");
  } else {
    const rows = runs.map((run) => [
      run.run_id,
      formatTime(run.created_at),
      run.status,
      String(run.tool_calls_made),
      formatSeconds(run.duration_seconds),
      visible(run.title),
    ]);
    stdout.line(formatTable([["RUN", "STARTED", "STATUS", "CALLS", "TIME", "SCRIPT"], ...rows]));
  }

  if (next_cursor !== null) stderr.line("There are older runs. Raise --limit to see them.");
  return EXIT.success;
}

const SHOWN_CHARS = 100;

export async function runsShow(flags: SharedFlags, id: string): Promise<number> {
  await using runtime = await openRuntime(flags);
  const run = runtime.runs.get(findRunId(runtime.runs, id));

  if (flags.json) stdout.json(run, { compact: true });
  else stdout.line(describeRun(run));
  return EXIT.success;
}

function describeRun(run: RunDetail): string {
  const approvals = run.approvals.filter(({ question }) => question === undefined);
  const questions = run.approvals.filter(({ question }) => question !== undefined);

  const sections = {
    [run.language === "prompt" ? "Prompt" : "Script"]: run.code,
    Inputs: Object.keys(run.inputs).length > 0 ? brief(run.inputs) : "",
    Metadata: Object.keys(run.metadata).length > 0 ? stringifyJson(run.metadata) : "",
    Calls: timeline(run),
    Files: files(run),
    Output: run.output,
    Stderr: run.stderr,
    Displays: saveDisplays(run.displays).join("\n"),
    Result: run.result === null ? run.result_repr ?? "" : stringifyField(run, "result"),
    Error: run.error ?? "",
    "Waiting for approval": approvals.map(({ tool, reason }) => `${tool}: ${reason}`).join("\n"),
    "Waiting for an answer": questions.flatMap(({ question, choices = [] }) => [
      question,
      ...choices.map((choice, index) => `  ${index + 1}. ${choice}`),
    ]).join("\n"),
    "Cannot be resumed or replayed": run.not_resumable_reason ?? "",
    "To go on": run.resumable ? `talaria runs resume ${run.run_id}` : "",
  };

  const facts = [
    run.status,
    run.language,
    `started ${formatTime(run.created_at)}`,
    formatSeconds(run.duration_seconds),
  ];
  const blocks = Object.entries(sections).filter(([, text]) => text !== "").map(([title, text]) =>
    `${title}\n${indented(text)}`
  );
  return [`Run ${run.run_id}\n  ${facts.join(", ")}`, ...blocks].join("\n\n");
}

/** Two lines for each call: its start time and arguments, then its duration and outcome. */
function timeline({ calls, created_at }: RunDetail): string {
  return formatTable(calls.flatMap((call) => {
    const offset = (Date.parse(call.started_at) - Date.parse(created_at)) / 1000;
    const took = call.duration_ms === null ? "" : `in ${formatSeconds(call.duration_ms / 1000)}: `;
    const approval = call.verdict === undefined || call.verdict === "ask" ? "" : ` (approval: ${call.verdict})`;

    return [
      [`+${formatSeconds(offset)}`, visible(`${call.tool} ${brief(call.arguments)}`)],
      ["", visible(`→ ${took}${outcomeOf(call)}${approval}`)],
    ];
  }));
}

/** One line for each file, however many operations it took. */
function files({ files_changed, files_used }: RunDetail): string {
  const changes = new Map<string, string>(files_changed.map(({ path, change }) => [path, change]));
  for (const path of files_used) changes.getOrInsert(path, "used");

  return formatTable(Array.from(changes, ([path, change]) => [change, visible(path)]));
}

function outcomeOf({ status, result, error }: RunDetail["calls"][number]): string {
  if (error) return `${error.code}: ${error.message}`;
  return status === "success" ? brief(result) : status.replaceAll("_", " ");
}

function brief(value: unknown): string {
  const shown = abridge(value, SHOWN_CHARS);
  return typeof shown === "string" && shown !== value ? shown : stringifyJson(shown);
}

function indented(text: string): string {
  const lines = text.trimEnd().replaceAll("\t", "    ").split(/\r?\n/);
  return lines.map((line) => `  ${visible(line)}`.trimEnd()).join("\n");
}

export async function runsResume(flags: SharedFlags & { retry?: boolean }, id: string): Promise<number> {
  using interruption = new Interruption();

  // A resumed run keeps its original toolsets. Flags can only narrow them.
  const toolsets = flags.toolsets ?? (flags.platform === undefined ? ["all"] : undefined);
  await using runtime = await openRuntime({ ...flags, toolsets }, { config: FOR_ONE_SCRIPT });

  return await followRun(
    (listeners) => runtime.runs.resume(findRunId(runtime.runs, id), { ...listeners, retry: flags.retry }),
    runtime.runs,
    interruption,
    flags,
  );
}

export async function runsReplay(flags: SharedFlags, id: string): Promise<number> {
  using interruption = new Interruption();
  await using runtime = await openRuntime(flags, { config: FOR_ONE_SCRIPT });

  return await followRun(
    (listeners) => runtime.runs.replay(findRunId(runtime.runs, id), listeners),
    runtime.runs,
    interruption,
    flags,
  );
}

export async function runsDiff(flags: SharedFlags, id: string): Promise<number> {
  await using runtime = await openRuntime(flags);
  const changes = await runtime.runs.diff(findRunId(runtime.runs, id));

  if (flags.json) {
    stdout.json(changes, { compact: true });
    return EXIT.success;
  }

  // A file's control characters could hide lines from the reader. A pipe gets them unchanged, so that the diff applies.
  stdout.write(Deno.stdout.isTerminal() ? changes.diff.replace(/[^\t\n]+/g, visible) : changes.diff);
  if (changes.files_changed.length === 0) stderr.line("The run changed no file through open() or the file tools.");
  else if (changes.undone) stderr.line("These changes have been undone.");
  return EXIT.success;
}

const UNDO_VERBS = { created: "removed ", modified: "restored", deleted: "restored" };

export async function runsUndo(flags: SharedFlags & { force?: boolean }, id: string): Promise<number> {
  await using runtime = await openRuntime(flags);
  const undone = await runtime.runs.undo(findRunId(runtime.runs, id), { force: flags.force });
  const { restored, not_restored } = undone;

  if (flags.json) {
    stdout.json(undone, { compact: true });
  } else {
    for (const { path, change } of restored) stdout.line(`${UNDO_VERBS[change]} ${visible(path)}`);
    for (const { path, reason } of not_restored) stderr.line(visible(`Could not undo ${path}: ${reason}.`));
    if (restored.length + not_restored.length === 0) {
      stderr.line("The run has no change to files that is left to undo.");
    }
  }
  return not_restored.length === 0 ? EXIT.success : EXIT.error;
}

export async function runsCancel(flags: SharedFlags, id: string): Promise<number> {
  await using runtime = await openRuntime(flags);
  const result = await runtime.runs.cancel(findRunId(runtime.runs, id));

  if (flags.json) stdout.json(result, { compact: true });
  else stderr.line(`The run ${result.run_id} has ended, with the status ${result.status}.`);
  return EXIT.success;
}

export async function runsDelete(flags: SharedFlags, id: string): Promise<number> {
  await using runtime = await openRuntime(flags);
  const run_id = findRunId(runtime.runs, id);
  await runtime.runs.delete(run_id);

  if (flags.json) stdout.json({ run_id, deleted: true }, { compact: true });
  else stderr.line(`The run ${run_id} is deleted.`);
  return EXIT.success;
}

const MIN_CHARS = 4;
const ID_CHARS = 36;

/** How many recent runs are searched for an id prefix. A full id finds any run. */
const LATEST_RUNS = 1000;

/** Expands an id prefix, as git does for a hash. Returns the input unchanged if no run matches. */
function findRunId(runs: Runs, typed: string): string {
  if (typed.length < MIN_CHARS || typed.length >= ID_CHARS) return typed;

  const ids = runs.list({ limit: LATEST_RUNS }).runs.map(({ run_id }) => run_id).filter((id) => id.startsWith(typed));
  if (ids.length > 1) throw new UsageError(`Several runs start with ${typed}: ${ids.join(", ")}.`);
  return ids[0] ?? typed;
}
