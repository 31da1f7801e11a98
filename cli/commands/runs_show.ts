import type { RunDetail } from "../../mod.ts";
import { abridge, stringifyJson } from "../../runtime/lib/json.ts";
import { visible } from "../../runtime/lib/text.ts";
import { EXIT } from "../exit_status.ts";
import { openRuntime } from "../open_runtime.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { formatTable } from "../ui/format_table.ts";
import { formatSeconds, formatTime } from "../ui/format_time.ts";
import { stdout } from "../ui/output.ts";
import { findRunId } from "./find_run_id.ts";

const SHOWN_CHARS = 100;

export async function runsShow(flags: SharedFlags, id: string): Promise<number> {
  await using runtime = await openRuntime(flags);
  const run = runtime.runs.get(findRunId(runtime.runs, id));

  if (flags.json) stdout.json(run, { compact: true });
  else stdout.line(describe(run));
  return EXIT.success;
}

function describe(run: RunDetail): string {
  const approvals = run.approvals.filter(({ question }) => question === undefined);
  const questions = run.approvals.filter(({ question }) => question !== undefined);

  const sections = {
    [run.language === "prompt" ? "Prompt" : "Script"]: run.code,
    Inputs: Object.keys(run.inputs).length > 0 ? brief(run.inputs) : "",
    Calls: timeline(run),
    Files: files(run),
    Output: run.output,
    Stderr: run.stderr,
    Result: run.result === null ? "" : stringifyJson(run.result),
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

/** Two lines for each call: when it started and what it asked, then how long it took and what came of it. */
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
  return status === "success" ? brief(result) : status.replace("_", " ");
}

function brief(value: unknown): string {
  const shown = abridge(value, SHOWN_CHARS);
  return typeof shown === "string" && shown !== value ? shown : stringifyJson(shown);
}

function indented(text: string): string {
  const lines = text.trimEnd().replaceAll("\t", "    ").split(/\r?\n/);
  return lines.map((line) => `  ${visible(line)}`.trimEnd()).join("\n");
}
