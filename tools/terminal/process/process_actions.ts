import type { Secrets } from "../../../runtime/lib/secrets.ts";
import type { Scope } from "../../../runtime/tool/scope.ts";
import type { Intent, ToolContext } from "../../../runtime/tool/tool.ts";
import type { StartPlan, StartPlans } from "../shell_state.ts";
import { LOG_BYTES } from "./limits.ts";
import type { TerminalConfig } from "../../../backends/machine/config.ts";
import type { TmuxView } from "../tmux/tmux_view.ts";
import { Watchdogs } from "./watchdog.ts";
import { ProcessFolder, RequestError } from "./process_folder.ts";
import { type ProcessRecord, typedInput } from "./process_record.ts";
import { Processes } from "./processes.ts";
import type { Call, Result } from "./schema.ts";
import { type StartCall, type StartedProcess, startProcess } from "./start_process.ts";

/** Characters of output in a result, as Hermes gives them. */
const PREVIEW = { list: 200, poll: 1000, wait: 2000 };
const MAX_CHARACTER_BYTES = 4;
const DEFAULT_LINES = 200;

interface ProcessDeps {
  config: Pick<TerminalConfig, "timeout">;
  home: string;
  secrets: Secrets;
  closing: AsyncDisposableStack;
}

/** The `intent` and `run` of each action of the `process` tool. */
export class ProcessActions {
  readonly #deps: ProcessDeps;
  readonly #plans: StartPlans;
  readonly #tmux: TmuxView | undefined;
  readonly #watchdogs: Watchdogs;

  /** The record that each write was judged by. `run` must use the same one, as it must the same plan: see `StartPlans`. */
  readonly #targets = new WeakMap<Call, Promise<ProcessRecord>>();

  constructor(deps: ProcessDeps, plans: StartPlans, tmux?: TmuxView) {
    this.#deps = deps;
    this.#plans = plans;
    this.#tmux = tmux;
    this.#watchdogs = new Watchdogs(deps.closing);
  }

  async intent(call: Call, scope: Scope, signal: AbortSignal): Promise<Partial<Intent>> {
    switch (call.action) {
      case "start":
        return { command: call.cmd, cwd: this.#plans.planFor(call, scope).folder };
      case "write":
      case "submit": {
        // If it cannot be read, `run` fails in the same way and writes nothing.
        const record = await this.#targetOf(call, scope, signal).catch(() => undefined);
        return record
          ? { command: record.command, cwd: record.cwd, stdin: typedInput(record, dataOf(call)).judged }
          : {};
      }
      case "stop":
      case "kill":
      case "close":
        return { effects: ["write"] };
      default:
        return { effects: ["read"] };
    }
  }

  async run(call: Call, context: ToolContext): Promise<Result> {
    try {
      return await this.#perform(call, context);
    } catch (error) {
      // A caller that passes Hermes' `session_id` expects Hermes' status, not an error.
      const isUnknown = error instanceof RequestError && error.reason === "not_found";
      if (isUnknown && call.session_id !== undefined) return { status: "not_found", error: error.message };
      throw error;
    }
  }

  async start(call: StartCall, plan: StartPlan, context: ToolContext): Promise<StartedProcess> {
    const { scope } = context;
    const { home } = this.#deps;
    const started = await startProcess(call, plan, context, new ProcessFolder(scope, home), this.#watchdogs);

    const log = (signal: AbortSignal) => new Processes(scope, home, signal).follow(started.session_id);
    this.#tmux?.showProcess({ name: started.name, cmd: call.cmd, log }, scope);
    return started;
  }

  async #perform(call: Call, context: ToolContext): Promise<Result> {
    const { scope, signal } = context;
    const processes = new Processes(scope, this.#deps.home, signal);
    const { secrets } = this.#deps;
    const key = keyOf(call);

    switch (call.action) {
      case "start": {
        const { cmd = "", name = call.session_id, workdir, pty } = call;
        return await this.start({ cmd, name, workdir, pty }, this.#plans.planFor(call, scope), context);
      }
      case "list": {
        const records = await processes.list(PREVIEW.list * MAX_CHARACTER_BYTES);
        return { processes: records.map((record) => summaryOf(record, PREVIEW.list, secrets)) };
      }
      case "poll":
        return summaryOf(await processes.read(key, PREVIEW.poll * MAX_CHARACTER_BYTES), PREVIEW.poll, secrets);
      case "logs":
      case "log":
        return pageOf(await processes.read(key, LOG_BYTES + 1), call);
      case "wait": {
        await processes.wait(key, call.timeout ?? this.#deps.config.timeout);
        const record = await processes.read(key, PREVIEW.wait * MAX_CHARACTER_BYTES);
        const status = record.status === "running" ? "timeout" : "exited";
        return { ...commonFields(record), status, output: endOfLog(record, PREVIEW.wait, secrets) };
      }
      case "stop":
      case "kill": {
        const { wasRunning, record } = await processes.stop(key);
        return { ...commonFields(record), status: wasRunning ? "killed" : "already_exited" };
      }
      case "write":
      case "submit": {
        const record = await this.#targetOf(call, scope, signal);
        const bytes = new TextEncoder().encode(dataOf(call));
        await processes.write(record, bytes, typedInput(record, dataOf(call)).unfinished);
        return { status: "ok", bytes_written: bytes.length };
      }
      case "close":
        await processes.close(key);
        return { status: "ok" };
    }
  }

  #targetOf(call: Call, scope: Scope, signal: AbortSignal): Promise<ProcessRecord> {
    const read = () => new Processes(scope, this.#deps.home, signal).read(keyOf(call), 0);
    return this.#targets.getOrInsertComputed(call, read);
  }
}

function keyOf({ session_id, name }: Call): string {
  return session_id ?? name ?? "";
}

function dataOf({ action, data = "" }: Call): string {
  return action === "submit" ? `${data}\n` : data;
}

function textOf({ log, pty }: ProcessRecord): string {
  return pty ? log.replaceAll("\r\n", "\n") : log;
}

/** The last characters of a log. It never starts inside a secret, because part of a secret would not be masked. */
function endOfLog(record: ProcessRecord, characters: number, secrets: Secrets): string {
  const text = textOf(record);
  const masked = secrets.mask(text);
  let end = text.slice(-characters);

  while (!masked.endsWith(secrets.mask(end))) end = end.slice(1);
  return end.toWellFormed();
}

/** What every result about one process has. */
function commonFields({ session_id, name, status, exit_code }: ProcessRecord) {
  return { session_id, name, status, ...(exit_code !== undefined && { exit_code }) };
}

function summaryOf(record: ProcessRecord, previewCharacters: number, secrets: Secrets) {
  const { command, cwd, pid, started_at, uptime_seconds } = record;
  const output_preview = endOfLog(record, previewCharacters, secrets);
  return { ...commonFields(record), command, cwd, pid, started_at, uptime_seconds, output_preview };
}

/** A page of a log. The record must have been read with more than `LOG_BYTES`, so that truncation can be detected. */
function pageOf(record: ProcessRecord, { tail, limit, offset }: Call) {
  // Each invalid byte was decoded to U+FFFD, which would count as three bytes.
  const truncated = new TextEncoder().encode(record.log.replaceAll("\ufffd", "?")).length > LOG_BYTES;
  const lines = textOf(record).match(/[^\n]*\n|[^\n]+/g) ?? [];

  // The first line has lost its start.
  if (truncated && lines.length > 1) lines.shift();

  const count = tail ?? limit ?? DEFAULT_LINES;
  const from = offset ?? Math.max(0, lines.length - count);
  const shown = lines.slice(from, from + count);

  return {
    ...commonFields(record),
    output: shown.join(""),
    total_lines: lines.length,
    showing: `${shown.length} lines`,
    truncated,
  };
}
