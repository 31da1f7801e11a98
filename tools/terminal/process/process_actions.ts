import type { Secrets } from "../../../runtime/lib/secrets.ts";
import type { Scope } from "../../../runtime/tool/scope.ts";
import type { Intent, ToolContext } from "../../../runtime/tool/tool.ts";
import { startingIn, type StartPlan, type StartPlans } from "../shell_state.ts";
import { LOG_BYTES } from "./limits.ts";
import type { TerminalConfig } from "../../../backends/machine/config.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import { SandboxedCalls } from "../sandboxed_calls.ts";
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
  notify: Notify;
  closing: AsyncDisposableStack;
}

interface Target {
  record: ProcessRecord;
  processes: Processes;
}

/** The `intent` and `run` of each action of the `process` tool. */
export class ProcessActions {
  readonly #deps: ProcessDeps;
  readonly #plans: StartPlans;
  readonly #tmux: TmuxView | undefined;
  readonly #watchdogs: Watchdogs;

  /** The record that each write was judged by. `run` must use the same one, as it must the same plan: see `StartPlans`. */
  readonly #targets = new WeakMap<Call, Promise<Target>>();

  constructor(deps: ProcessDeps, plans: StartPlans, tmux?: TmuxView) {
    this.#deps = deps;
    this.#plans = plans;
    this.#tmux = tmux;
    this.#watchdogs = new Watchdogs(deps.closing);
  }

  async intent(call: Call, scope: Scope, signal: AbortSignal): Promise<Partial<Intent>> {
    switch (call.action) {
      case "start":
        return {
          command: call.cmd,
          cwd: this.#plans.planFor(call, scope).folder,
          starts: "background",
          unconfined: call.unconfined,
        };
      case "write":
      case "submit": {
        // If it cannot be read, `run` fails in the same way and writes nothing.
        const { record, processes } = await this.#targetOf(call, scope, signal).catch(() => undefined) ?? {};
        if (!record) return {};

        // What is typed to a process outside the sandbox may run there.
        const outside = processes?.isUnconfined ? { starts: "background" as const, unconfined: true } : {};
        return { command: record.command, cwd: record.cwd, stdin: typedInput(record, dataOf(call)).judged, ...outside };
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
    const calls = SandboxedCalls.of(context.scope, this.#deps.notify);

    try {
      const perform = () => this.#perform(call, context);
      const { result, note } = await calls.run(perform, (it) => it.output ?? it.output_preview ?? "");

      if (result.session_id && /exited|killed/.test(result.status ?? "")) calls.ended(result.session_id);
      return note === undefined ? result : { ...result, note };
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
    const folder = new ProcessFolder(scope, home, context.isUnconfined);
    const calls = SandboxedCalls.of(scope, this.#deps.notify);

    const { result: started } = await calls.run(async () => {
      const started = await startingIn(plan, scope, () => startProcess(call, plan, context, folder, this.#watchdogs));
      if (!folder.isUnconfined) calls.started(started.session_id);
      return started;
    }, () => "");

    const log = (signal: AbortSignal) =>
      new Processes(scope, home, signal, folder.isUnconfined).follow(started.session_id);
    this.#tmux?.showProcess({ name: started.name, cmd: call.cmd, log }, scope);
    return started;
  }

  async #perform(call: Call, context: ToolContext): Promise<Result> {
    const { scope, signal } = context;
    const { home, secrets } = this.#deps;
    const key = keyOf(call);
    const processes = await Processes.holding(key, scope, home, signal);

    switch (call.action) {
      case "start": {
        const { cmd = "", name = call.session_id, workdir, pty } = call;
        return await this.start({ cmd, name, workdir, pty }, this.#plans.planFor(call, scope), context);
      }
      case "list": {
        const lists = Processes.all(scope, home, signal).map((it) => it.list(PREVIEW.list * MAX_CHARACTER_BYTES));
        const records = (await Promise.all(lists)).flat().sort((a, b) =>
          Date.parse(a.started_at) - Date.parse(b.started_at)
        );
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
        const { record, processes } = await this.#targetOf(call, scope, signal);
        const bytes = new TextEncoder().encode(dataOf(call));
        await processes.write(record, bytes, typedInput(record, dataOf(call)).unfinished);
        return { status: "ok", bytes_written: bytes.length };
      }
      case "close":
        await processes.close(key);
        return { status: "ok" };
    }
  }

  #targetOf(call: Call, scope: Scope, signal: AbortSignal): Promise<Target> {
    return this.#targets.getOrInsertComputed(call, async () => {
      const processes = await Processes.holding(keyOf(call), scope, this.#deps.home, signal);
      return { processes, record: await processes.read(keyOf(call), 0) };
    });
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
