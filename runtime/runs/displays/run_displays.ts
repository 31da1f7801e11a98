import type { Progress } from "../../journal/entry.ts";
import type { RunIndex, RunRow } from "../../journal/run_index.ts";
import type { RunLog } from "../../journal/run_log.ts";
import { messageOf, ToolError } from "../../lib/errors.ts";
import { sha256 } from "../../lib/hash.ts";
import { MIB } from "../../lib/limits.ts";
import { base64Of, type Display, isTextType, summaryOf, textOf } from "./display.ts";
import { attachmentsIn, parseRequest, type Source, toDisplay } from "./parse_display.ts";

const MAX_DISPLAYS = 50;
const MAX_TOTAL_BYTES = 20 * MIB;
const DIGEST_CHARS = 16;

/** Text is stored as text, so that the secrets in it are found as those in output are. */
type Stored = Display | Omit<Display, "data"> & { text: string };

/** Collects the displays of one attempt at a run, and records those that an earlier attempt has not. */
export class RunDisplays {
  readonly all: Display[] = [];
  readonly #log?: RunLog;
  #recorded: string[];
  #bytes = 0;

  constructor(log?: RunLog, before?: Progress) {
    this.#log = log;
    this.#recorded = before?.displays ?? [];
  }

  get progress(): Pick<Progress, "displays"> {
    return this.#recorded.length > 0 ? { displays: this.#recorded } : {};
  }

  /** Answers a `display` frame with JSON: `null`, or the `{ code, message }` of an error for the script to raise. */
  receive(request: string): string {
    try {
      const { once, ...source } = parseRequest(request);
      this.#add(source, once);
      return "null";
    } catch (error) {
      const { code, message } = ToolError.from(error);
      return JSON.stringify({ code, message });
    }
  }

  /**
   * Call when the script has reached its own end. It adds the MCP attachments in the result, which stays as it is.
   * Returns a note for each reason why an image had to be left out.
   */
  finish(result: unknown): string[] {
    const notes = new Set<string>();

    for (const source of attachmentsIn(result)) {
      try {
        this.#add(source, true);
      } catch (error) {
        if (source.mime_type?.startsWith("image/")) notes.add(`An image is not displayed. ${messageOf(error)}`);
      }
    }
    // After a retry, a script may show less than it did before.
    this.#recorded = this.#recorded.slice(0, this.all.length);
    return [...notes];
  }

  #add(source: Source, once = false): void {
    const display = toDisplay(source, this.all.length + 1);
    if (once && this.all.some(({ data }) => data === display.data)) return;

    const bytes = this.#bytes + summaryOf(display).bytes;
    if (this.all.length >= MAX_DISPLAYS || bytes > MAX_TOTAL_BYTES) {
      throw new ToolError(
        "limit_exceeded",
        `A run can have ${MAX_DISPLAYS} displays, of ${MAX_TOTAL_BYTES / MIB} MiB in all. ` +
          "Put several charts in one figure, save the rest as files, or show them in another run.",
      );
    }
    this.#bytes = bytes;
    this.#record(display, this.all.push(display));
  }

  #record(display: Display, number: number): void {
    const { mime_type, name } = display;
    const stored: Stored = isTextType(mime_type) ? { mime_type, name, text: textOf(display) } : display;
    const json = JSON.stringify(stored);

    const digest = sha256(json).slice(0, DIGEST_CHARS);
    if (this.#recorded[number - 1] === digest) return;

    this.#recorded = [...this.#recorded.slice(0, number - 1), digest];
    this.#log?.append("display", number, json);
  }
}

/** A run's displays so far, from the journal. Secrets are not masked. */
export function storedDisplays(index: RunIndex, run: RunRow, { displays: recorded = [] }: Progress): Display[] {
  if (recorded.length === 0) return [];

  const displays: Display[] = [];
  for (const { call: number, data: json } of index.entries(run.number, { kinds: ["display"] })) {
    const stored: Stored = JSON.parse(json);
    const { mime_type, name } = stored;
    displays[number - 1] = { mime_type, data: "text" in stored ? base64Of(stored.text) : stored.data, name };
  }
  return displays.slice(0, recorded.length);
}
