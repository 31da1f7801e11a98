import { type ErrorCode, ToolError } from "../../../runtime/lib/errors.ts";
import { KEEP_SECONDS, MAX_PROCESSES } from "./limits.ts";

/** The words that the scripts refuse with. `detail` is a path. */
const REFUSALS: Record<string, (detail: string) => [ErrorCode, string]> = {
  not_found: () => [
    "not_found",
    `There is no such process. One that has ended is kept for ${KEEP_SECONDS / 60} minutes. Use the action "list".`,
  ],
  name_taken: () => ["failed", "A process of that name is already running. Stop it, or choose another name."],
  too_many: () => ["limit_exceeded", `${MAX_PROCESSES} processes are running, which is the most. Stop one first.`],
  no_folder: (folder) => ["not_found", `Cannot enter the folder ${folder}. Create it, or give another workdir.`],
  not_private: (root) => ["unavailable", `${root} is not a folder that only this user can open. Remove it.`],
  cannot_write: (root) => ["unavailable", `Cannot write to ${root}. Check that its disk is writable and not full.`],
  cannot_start: () => ["unavailable", "The machine could not start another process. Check its process limit."],
  untethered: () => ["unavailable", "The machine was lost while the process was starting. Start it again."],
  survived: () => ["failed", "A part of the process could not be killed. It may belong to another user."],
  exited: () => ["failed", "The process has exited, and takes no input. Start it again."],
  input_closed: () => ["failed", "The input of the process is closed. Start it again to give it more."],
  overtaken: () => ["failed", "Another write changed the unfinished line, so nothing was written. Write again."],
};

/** A request that the machine turned down. */
export class Refusal extends ToolError {
  readonly word: string;

  constructor(word: string, detail: string) {
    super(...REFUSALS[word]?.(detail) ?? ["failed", `The machine refused the request: ${word}.`]);
    this.word = word;
  }
}
