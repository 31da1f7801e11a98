import type { Entry, Failure } from "../journal/entry.ts";
import type { Journal } from "../journal/journal.ts";
import type { RunFilters } from "../journal/run_filters.ts";
import { isFinal, isWaiting, type RunRow, type Status } from "../journal/run_index.ts";
import type { ToolCall } from "../journal/waits.ts";
import { ToolError } from "../lib/errors.ts";
import { abridge, parseJson } from "../lib/json.ts";
import { keepSpelling } from "../lib/json_spelling.ts";
import type { Secrets } from "../lib/secrets.ts";
import { FILE_ACCESS, type FileAccess, FIRST_FILE_ACCESS_ID } from "../policy/file_access.ts";
import type { OutputStream } from "../sandbox/run_channel.ts";
import { fileErrorsOf, requestFields, shownPath } from "./detail_fields.ts";
import { type Display, maskDisplay, summaryOf, withDisplays } from "./displays/display.ts";
import { storedDisplays } from "./displays/run_displays.ts";
import type { FileService } from "./file_service.ts";
import { findLanguage } from "./language.ts";
import { checkFilters, metadataOf, withWorkspace } from "./metadata.ts";
import { progressOf, readRequest, resumption, scriptAsRun } from "./recording.ts";
import type { ApprovalView, CallView, RunDetail, RunEvent, RunPage } from "./run_schemas.ts";
import type { RunSecrets } from "./run_secrets.ts";
import { ABANDONED, hasOutsideState, INTERRUPTED, resultOf, type RunResult } from "./script.ts";

/** A run may have ten thousand calls, each of many megabytes. */
const MAX_VALUE_CHARS = 4000;

/**
 * How much of a long value is read. It is more than is shown, so that a secret across the cut is whole and gets masked.
 */
const CLIP_CHARS = 4 * MAX_VALUE_CHARS;
const CALL_START = /^\{"tool":("(?:[^"\\]|\\.)*"),"args":/;

const CALL_KINDS = ["call", "verdict", "result", "failure"] as const;
const EVENT_KINDS = ["output", "call", "result", "failure", "approval", "tool_call"] as const;

export interface PageQuery extends RunFilters {
  status?: Status;
  limit?: number;
  cursor?: string;
}

/** Reads the journal for display. Secrets are masked in all that it returns, but for the events of open tool calls. */
export class RunViewer {
  readonly #journal: Journal;
  readonly #files: FileService;
  readonly #secrets: Secrets;
  readonly #runSecrets: RunSecrets;

  constructor(journal: Journal, files: FileService, secrets: Secrets, runSecrets: RunSecrets) {
    this.#files = files;
    this.#journal = journal;
    this.#secrets = secrets;
    this.#runSecrets = runSecrets;
  }

  page({ status, limit = 50, cursor, ...filters }: PageQuery, owner?: string): RunPage {
    if (cursor !== undefined && !/^\d{1,15}$/.test(cursor)) {
      throw new ToolError("invalid_arguments", "cursor: Pass the next_cursor of an earlier page, or leave it out.");
    }
    if (!Number.isSafeInteger(limit) || limit < 1) {
      throw new ToolError("invalid_arguments", "limit: Pass a whole number, of 1 or more.");
    }

    const before = cursor === undefined ? undefined : Number(cursor);
    const rows = this.#journal.index.list({ owner, status, before, limit: limit + 1, ...checkFilters(filters) });
    const runs = rows.slice(0, limit).map((run) => ({
      run_id: run.id,
      status: run.status,
      language: run.language,
      title: this.#secrets.mask(run.title),
      created_at: isoTime(run.created_at),
      duration_seconds: run.seconds,
      tool_calls_made: run.tool_calls,
      metadata: this.#secrets.mask(metadataOf(run)),
      ...run.workspace !== null && { workspace: run.workspace },
    }));
    return { runs, next_cursor: rows.length > limit ? String(rows[limit - 1]!.number) : null };
  }

  /** The run's result or, if it has not ended, its partial result. */
  result(run: RunRow): RunResult {
    const displays = this.displays(run);
    return withWorkspace(withDisplays(this.#withoutDisplays(run), displays), run.workspace);
  }

  displays(run: RunRow): Display[] {
    this.#runSecrets.recall(run);
    return storedDisplays(this.#journal.index, run, progressOf(run)).map((one) => maskDisplay(one, this.#secrets));
  }

  #withoutDisplays(run: RunRow): RunResult {
    const { index } = this.#journal;

    const last = index.lastEntry(run.number);
    if (last.kind === "end" && isFinal(run.status)) {
      const stored = this.#read(last) as object;
      // Earlier releases did not store these fields.
      const engine = "engine" in stored ? null : this.#engineOf(run);
      return keepSpelling(stored, { result_repr: null, engine, files_changed: [], ...stored }) as unknown as RunResult;
    }

    const printed = { stdout: "", stderr: "" };
    for (const entry of index.entries(run.number, { kinds: ["output"] })) {
      const { stream, text } = JSON.parse(entry.data) as { stream: OutputStream; text: string };
      printed[stream] += text;
    }

    const progress = progressOf(run);
    const streams = ["stdout", "stderr"] as const;
    const lengthOf = (stream: OutputStream) => printed[stream].length + (progress.unlogged?.[stream].length ?? 0);
    const truncated = streams.some((stream) => (progress.printed?.[stream] ?? 0) > lengthOf(stream));

    // While the run is in progress, an unfinished line may end in the first half of a secret.
    const isAtRest = run.host === null || (isWaiting(run.status) && progress.isRestorable);
    for (const stream of isAtRest ? streams : []) printed[stream] += progress.unlogged?.[stream] ?? "";

    const files_changed = progress.hasFiles && isAtRest ? this.#files.changesOf(this.#journal.folderOf(run.id)) : [];
    const outcome = [INTERRUPTED, ABANDONED].find(({ status }) => status === run.status) ??
      { ...INTERRUPTED, status: run.status, error: null };
    const engine = this.#engineOf(run);
    const observed = { output: printed.stdout, stderr: printed.stderr, truncated, tool_calls_made: run.tool_calls };
    return this.#secrets.mask(
      resultOf(run.id, outcome, { ...observed, engine, files_changed, duration_seconds: run.seconds }),
    );
  }

  #engineOf(run: RunRow): RunResult["engine"] {
    if (run.status === "queued" || !findLanguage(run.language)) return null;
    return scriptAsRun(this.#journal.index, run).engine === "native" ? "native" : "wasm";
  }

  detail(run: RunRow): RunDetail {
    const result = this.result(run);
    const request = readRequest(this.#journal.index, run);
    const { script, workspace, remote } = request;
    const approvals = this.#secrets.mask(this.#journal.waits.promptsOf(run.number));
    const toolCalls = isWaiting(run.status) ? this.#journal.waits.toolCallsOf(run.number) : [];
    const isRepeatable = !hasOutsideState(script) && !progressOf(run).isNative && run.unrepeatable === null;
    const calls = this.calls(run, approvals);

    return keepSpelling(result, {
      ...result,
      language: run.language,
      ...requestFields(request, this.#secrets),
      metadata: this.#secrets.mask(metadataOf(run)),
      created_at: isoTime(run.created_at),
      resumable: isRepeatable && !resumption(this.#journal.index, run).obstacle,
      ...run.status === "interrupted" && run.cancel_asked === 1 && { cancelled: true as const },
      ...run.unrepeatable !== null && { not_resumable_reason: run.unrepeatable },
      calls: calls.filter((call) => !isPlainFileAccess(call)),
      files_used: filesUsedIn(calls, remote?.workspace ?? workspace),
      file_errors: this.#secrets.mask(fileErrorsOf(progressOf(run), remote?.workspace ?? workspace)),
      approvals,
      ...(run.status === "awaiting_tool_results" || toolCalls.length > 0) &&
        { tool_calls: this.#secrets.mask(toolCalls) },
    });
  }

  calls(run: RunRow, approvals: ApprovalView[] = []): CallView[] {
    const calls = new Map<number, CallView>();
    const unfinished = run.host === null ? "interrupted" : "running";

    for (const entry of this.#journal.index.entries(run.number, { kinds: CALL_KINDS, clip: CLIP_CHARS })) {
      const { kind, call: id, at } = entry;
      const data = this.#read(entry);

      if (kind === "call") {
        calls.set(id, { id, ...shownCall(data), status: unfinished, started_at: isoTime(at), duration_ms: null });
      }
      const call = calls.get(id);
      if (!call) continue;

      const duration_ms = at - Date.parse(call.started_at);
      if (kind === "verdict") Object.assign(call, data);
      if (kind === "result") {
        Object.assign(call, { status: "success", result: abridged(data), error: undefined, duration_ms });
      }
      if (kind !== "failure") continue;

      const { cancelled, ...error } = data as Failure;
      Object.assign(call, cancelled ? { status: "interrupted" } : { status: "error", error, duration_ms });
    }

    for (const call of isWaiting(run.status) ? this.#journal.waits.openCallsOf(run.number) : []) {
      Object.assign(calls.get(call) ?? {}, { status: "awaiting_tool_results" });
    }
    for (const { call } of approvals) Object.assign(calls.get(call) ?? {}, { status: "awaiting_approval" });
    return [...calls.values()];
  }

  approvals(owner: string): ApprovalView[] {
    const { index, waits } = this.#journal;
    index.markOrphansInterrupted();

    const open = waits.promptsOfOwner(owner);
    for (const run of open.map(({ run_id }) => index.find(run_id))) if (run) this.#runSecrets.recall(run);
    return this.#secrets.mask(open);
  }

  /**
   * Yields the run's events after a position, until the run ends. Once `signal` aborts, it stops waiting for new ones.
   * Pages are read on demand, so a slow reader holds little memory. An empty page means that nothing happened for a
   * while.
   */
  async *events(followed: RunRow, after: number, signal: AbortSignal): AsyncGenerator<RunEvent[]> {
    const { id, number } = followed;
    const { index } = this.#journal;
    this.#runSecrets.recall(followed);

    for (let run = index.find(id); run; run = index.find(id)) {
      const page = index.page(number, { after, kinds: EVENT_KINDS, clip: CLIP_CHARS });

      if (page.length === 0) {
        if (isFinal(run.status)) return yield [{ id: after, event: "end", data: this.#endEvent(run) }];
        if (signal.aborted) return;
        await this.#journal.changed(number, signal);
      }

      after = page.at(-1)?.position ?? after;
      yield page.flatMap((entry) => this.#event(run!, entry) ?? []);
    }
  }

  /** A client that wants the displays' data gets the run. */
  #endEvent(run: RunRow): unknown {
    const result = this.result(run);
    return withDisplays(result, result.displays.map(summaryOf));
  }

  #event(run: RunRow, entry: Entry): RunEvent | undefined {
    const { position: id, kind, call } = entry;
    if (call >= FIRST_FILE_ACCESS_ID && kind !== "approval") return undefined;

    if (kind === "tool_call") return { id, event: kind, data: this.#toolCall(run, entry) };

    const data = this.#read(entry);
    const at = isoTime(entry.at);

    if (kind === "output" || kind === "approval") return { id, event: kind, data };
    if (kind === "call") return { id, event: "call", data: { id: call, ...shownCall(data), at } };
    if (kind === "result") return { id, event: "result", data: { id: call, at, result: abridged(data) } };

    const { cancelled, ...error } = data as Failure;
    if (!cancelled) return { id, event: "result", data: { id: call, at, error } };

    const callId = this.#journal.waits.cancelledToolCall(run.number, call);
    return callId === undefined ? undefined : { id, event: "tool_call_cancelled", data: { id: callId } };
  }

  /** A client may act on a call that is still open, and then needs its exact input. */
  #toolCall(run: RunRow, { data }: Entry): ToolCall {
    const call = parseJson(data, { envelope: 1 }) as ToolCall;
    const isOpen = !isFinal(run.status) && this.#journal.waits.stateOfToolCall(run.number, call.id) === "open";
    return isOpen ? call : this.#secrets.mask(call);
  }

  #read({ kind, data }: Entry): unknown {
    const isClipped = (kind === "call" || kind === "result") && data.length >= CLIP_CHARS;
    if (!isClipped) return this.#secrets.mask(parseJson(data, { envelope: 1 }));

    const text = this.#secrets.mask(data);
    if (kind === "result") return new ClippedJson(text);

    const [start = "", tool = '""'] = CALL_START.exec(text) ?? [];
    return { tool: JSON.parse(tool), args: new ClippedJson(text.slice(start.length)) };
  }
}

/** The start of a value's JSON. */
class ClippedJson {
  constructor(readonly text: string) {}
}

/** A file access that was denied or prompted for is shown as a call. The others appear only in `files_used`. */
function isPlainFileAccess({ tool, status, verdict }: CallView): boolean {
  return tool === FILE_ACCESS && status === "success" && verdict === undefined;
}

function filesUsedIn(calls: readonly CallView[], workspace: string): string[] {
  const paths = calls.filter(({ tool, status }) => tool === FILE_ACCESS && status === "success")
    .flatMap((call) => (call.arguments as Partial<FileAccess>).path ?? []);
  return [...new Set(paths)].map((path) => shownPath(path, workspace));
}

function shownCall(data: unknown): { tool: string; arguments: unknown } {
  const { tool, args } = data as { tool: string; args: unknown };
  return { tool: tool.slice(0, 100), arguments: abridged(args ?? {}) };
}

function abridged(value: unknown): unknown {
  return value instanceof ClippedJson
    ? `${value.text.slice(0, MAX_VALUE_CHARS).toWellFormed()}…`
    : abridge(value, MAX_VALUE_CHARS);
}

function isoTime(milliseconds: number): string {
  return new Date(milliseconds).toISOString();
}
