import type { Scope } from "../../../runtime/tool/scope.ts";
import type { Intent, ToolContext } from "../../../runtime/tool/tool.ts";
import { planStart, type Start } from "../shell_state.ts";
import { LOG_BYTES } from "./limits.ts";
import type { ProcessDeps } from "./mod.ts";
import type { Call, Result } from "./process_call.ts";
import type { ProcessRecord } from "./process_record.ts";
import { Processes } from "./processes.ts";
import { Refusal } from "./refusal.ts";
import { endOfLog, identityOf, pageOf, summaryOf } from "./results.ts";
import { startProcess } from "./start_process.ts";
import { typedInput } from "./typed_input.ts";

/** Characters of output in a result, as Hermes gives them. */
const PREVIEW = { list: 200, poll: 1000, wait: 2000 };
const MAX_CHARACTER_BYTES = 4;

/** What each action of `process` intends, and does. */
export class ProcessActions {
  readonly #deps: ProcessDeps;

  // A call may wait for approval while others go on. It must still do what the policy was told it would.
  readonly #plans = new WeakMap<Call, Start>();
  readonly #targets = new WeakMap<Call, Promise<ProcessRecord>>();

  constructor(deps: ProcessDeps) {
    this.#deps = deps;
  }

  async intent(call: Call, scope: Scope, signal: AbortSignal): Promise<Partial<Intent>> {
    switch (call.action) {
      case "start":
        return { command: call.cmd, cwd: this.#planOf(call, scope).folder };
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
      return await this.#act(call, context);
    } catch (error) {
      // Callers that use Hermes' key test for Hermes' status.
      const isUnknown = error instanceof Refusal && error.word === "not_found";
      if (isUnknown && call.session_id !== undefined) return { status: "not_found", error: error.message };
      throw error;
    }
  }

  async #act(call: Call, context: ToolContext): Promise<Result> {
    const { scope, signal } = context;
    const processes = new Processes(scope, this.#deps.home, signal);
    const { secrets } = this.#deps;
    const key = keyOf(call);

    switch (call.action) {
      case "start": {
        const { cmd = "", name = call.session_id, workdir, pty } = call;
        return await startProcess({ cmd, name, workdir, pty }, context, this.#deps, this.#planOf(call, scope));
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
        return { ...identityOf(record), status, output: endOfLog(record, PREVIEW.wait, secrets) };
      }
      case "stop":
      case "kill": {
        const { wasRunning, record } = await processes.stop(key);
        return { ...identityOf(record), status: wasRunning ? "killed" : "already_exited" };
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

  #planOf(call: Call, scope: Scope): Start {
    return this.#plans.getOrInsertComputed(call, () => planStart(call.workdir, scope));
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
