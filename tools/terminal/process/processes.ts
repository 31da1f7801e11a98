import { ToolError } from "../../../runtime/lib/errors.ts";
import type { Scope } from "../../../runtime/tool/scope.ts";
import { groupsSeenBy } from "./lifetime.ts";
import { WRITE_SECONDS } from "./limits.ts";
import { ProcessFolder, type Request, type Variables } from "./process_folder.ts";
import { entryOf, parseRecords, type ProcessRecord } from "./process_record.ts";
import { Refusal } from "./refusal.ts";

/** The processes that a scope can see, for one call. A `key` is a name or an id; `tailBytes` is how much log to fetch. */
export class Processes {
  readonly #folder: ProcessFolder;
  readonly #groups: string;
  readonly #signal: AbortSignal;

  constructor(scope: Scope, home: string, signal: AbortSignal) {
    this.#folder = new ProcessFolder(scope, home);
    this.#groups = groupsSeenBy(scope);
    this.#signal = signal;
  }

  async list(tailBytes: number): Promise<ProcessRecord[]> {
    const records = parseRecords(await this.#ask("list", { tail_bytes: tailBytes }));
    return records.sort((a, b) => Date.parse(a.started_at) - Date.parse(b.started_at));
  }

  async read(key: string, tailBytes: number): Promise<ProcessRecord> {
    return onlyRecord(await this.#ask("read", { entry: entryOf(key), tail_bytes: tailBytes }));
  }

  /** Resolves when it has exited, or when the time is up. */
  async wait(key: string, seconds: number): Promise<void> {
    await this.#askWithin(seconds, "wait", { entry: entryOf(key) });
  }

  async stop(key: string): Promise<{ wasRunning: boolean; record: ProcessRecord }> {
    const [outcome, ...fields] = await this.#ask("stop", { entry: entryOf(key), tail_bytes: 0 });
    return { wasRunning: outcome === "killed", record: onlyRecord(fields) };
  }

  /** Writes only if the unfinished line is still that of `record`, which the policy was shown. */
  async write(record: ProcessRecord, bytes: Uint8Array, unfinished: string): Promise<void> {
    const variables = { entry: record.session_id, unfinished_before: record.unfinished, unfinished };
    if (await this.#askWithin(WRITE_SECONDS, "write", variables, bytes)) return;

    throw new ToolError(
      "timeout",
      `The process did not take all of the input in ${WRITE_SECONDS} s, but may have a part of it. Check its logs.`,
    );
  }

  async close(key: string): Promise<void> {
    await this.#ask("close", { entry: entryOf(key) });
  }

  #ask(request: Request, variables: Variables, signal = this.#signal, input?: Uint8Array): Promise<string[]> {
    return this.#folder.ask(request, { groups: this.#groups, ...variables }, signal, input);
  }

  /** Whether it was done in time. */
  async #askWithin(seconds: number, request: Request, variables: Variables, input?: Uint8Array): Promise<boolean> {
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), seconds * 1000);

    try {
      await this.#ask(request, variables, AbortSignal.any([this.#signal, late.signal]), input);
      return true;
    } catch (error) {
      if (late.signal.aborted && !this.#signal.aborted) return false;
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }
}

function onlyRecord(fields: string[]): ProcessRecord {
  const [record] = parseRecords(fields);
  if (!record) throw new Refusal("not_found", "");
  return record;
}
