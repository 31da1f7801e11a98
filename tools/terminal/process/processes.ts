import { setTimeout as sleep } from "node:timers/promises";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { Scope } from "../../../runtime/tool/scope.ts";
import { WRITE_SECONDS } from "./limits.ts";
import { ProcessFolder, type Request, RequestError, type Variables } from "./process_folder.ts";
import { entryOf, parseRecords, type ProcessRecord } from "./process_record.ts";
import { groupsOf } from "./watchdog.ts";

/** A log is polled, because a shell that stayed open would use up one of a remote machine's few channels. */
const FOLLOW_INTERVAL_MS = 500;

/** The processes that a scope can see, for one call. A `key` is a name or an id; `tailBytes` is how much log to fetch. */
export class Processes {
  readonly #folder: ProcessFolder;
  readonly #groups: string;
  readonly #signal: AbortSignal;

  /** Those inside the sandbox, and then those outside it if there are any. */
  static all(scope: Scope, home: string, signal: AbortSignal): [Processes, ...Processes[]] {
    const inside = new Processes(scope, home, signal);
    return inside.#folder.hasUnconfined ? [inside, new Processes(scope, home, signal, true)] : [inside];
  }

  /** Those that have the newest process with this key. */
  static async holding(key: string, scope: Scope, home: string, signal: AbortSignal): Promise<Processes> {
    const [inside, outside] = Processes.all(scope, home, signal);
    if (!outside) return inside;

    const [first, second] = await Promise.all([inside, outside].map((it) => it.read(key, 0).catch(() => undefined)));
    return second && second.started_at > (first?.started_at ?? "") ? outside : inside;
  }

  constructor(scope: Scope, home: string, signal: AbortSignal, isUnconfined = false) {
    this.#folder = new ProcessFolder(scope, home, isUnconfined);
    this.#groups = groupsOf(scope, this.#folder).join(" ");
    this.#signal = signal;
  }

  get isUnconfined(): boolean {
    return this.#folder.isUnconfined;
  }

  async list(tailBytes: number): Promise<ProcessRecord[]> {
    return parseRecords(await this.#request("list", { tail_bytes: tailBytes }));
  }

  async read(key: string, tailBytes: number): Promise<ProcessRecord> {
    return onlyRecord(await this.#request("read", { entry: entryOf(key), tail_bytes: tailBytes }));
  }

  /** Streams a process's output until it exits or the signal aborts. Output that was rotated out in between is skipped. */
  async *follow(id: string): AsyncGenerator<Uint8Array> {
    let from = 0;

    while (true) {
      const [exited, start, base64 = ""] = await this.#request("follow", { entry: id, from });
      const bytes = Uint8Array.fromBase64(base64);
      from = Number(start) + bytes.length;

      if (bytes.length > 0) yield bytes;
      if (exited) return;
      await sleep(FOLLOW_INTERVAL_MS, undefined, { signal: this.#signal });
    }
  }

  /** Resolves when it has exited, or when the time is up. */
  async wait(key: string, seconds: number): Promise<void> {
    await this.#requestWithin(seconds, "wait", { entry: entryOf(key) });
  }

  async stop(key: string): Promise<{ wasRunning: boolean; record: ProcessRecord }> {
    const [outcome, ...fields] = await this.#request("stop", { entry: entryOf(key), tail_bytes: 0 });
    return { wasRunning: outcome === "killed", record: onlyRecord(fields) };
  }

  /** Writes only if the unfinished line is still that of `record`, which the policy was shown. */
  async write(record: ProcessRecord, bytes: Uint8Array, unfinished: string): Promise<void> {
    const variables = { entry: record.session_id, unfinished_before: record.unfinished, unfinished };
    if (await this.#requestWithin(WRITE_SECONDS, "write", variables, bytes)) return;

    throw new ToolError(
      "timeout",
      `The process did not take all of the input in ${WRITE_SECONDS} s, but may have a part of it. Check its logs.`,
    );
  }

  async close(key: string): Promise<void> {
    await this.#request("close", { entry: entryOf(key) });
  }

  #request(request: Request, variables: Variables, signal = this.#signal, input?: Uint8Array): Promise<string[]> {
    return this.#folder.request(request, { groups: this.#groups, ...variables }, signal, input);
  }

  /** Whether it was done in time. */
  async #requestWithin(seconds: number, request: Request, variables: Variables, input?: Uint8Array): Promise<boolean> {
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), seconds * 1000);

    try {
      await this.#request(request, variables, AbortSignal.any([this.#signal, timeout.signal]), input);
      return true;
    } catch (error) {
      if (timeout.signal.aborted && !this.#signal.aborted) return false;
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }
}

function onlyRecord(fields: string[]): ProcessRecord {
  const [record] = parseRecords(fields);
  if (!record) throw new RequestError("not_found", "");
  return record;
}
