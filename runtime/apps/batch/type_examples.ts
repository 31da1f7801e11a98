import { Buffer } from "node:buffer";
import { MIB } from "../../lib/limits.ts";
import type { Trajectory } from "./trajectory.ts";

/** Given a file and no card, Hugging Face's `datasets` takes the type of each column from this much of its start. */
const SAMPLED_BYTES = 10 * MIB;

/** What most lines may lack, and whose type cannot be told from those. */
const TRAITS: ((trajectory: Trajectory) => boolean | undefined)[] = [
  ({ reward }) => reward !== null,
  ({ script_calls }) => script_calls.length > 0,
  ({ toolsets_used }) => toolsets_used.length > 0,
  ({ messages }) => messages?.some((message) => "tool_calls" in message),
  ({ messages }) => messages?.some((message) => "reasoning_content" in message),
];

/** The few lines of a file that show, between them, the type of every column. */
export class TypeExamples {
  readonly lines: Set<string> = new Set();
  /** Whether one of them stands too far from the start to be of use. */
  isLate = false;

  #unseen = TRAITS;
  #bytes = 0;

  /** Takes each line of the file, in order. */
  see(trajectory: Trajectory, line: string): void {
    const unseen = this.#unseen.filter((has) => !has(trajectory));

    if (unseen.length < this.#unseen.length) {
      this.#unseen = unseen;
      this.lines.add(line);
      this.isLate = this.#bytes >= SAMPLED_BYTES;
    }
    this.#bytes += Buffer.byteLength(line) + 1;
  }
}
