import { FILE_SERVICE, type FileOperations } from "../../../file_operations.ts";
import { Kind, textOf } from "../../../frames.ts";
import type { HostLink } from "../../host_link.ts";

const ERRNO_OF_CODE: Record<string, string> = {
  denied: "EACCES",
  not_enabled: "EACCES",
  unavailable: "EIO",
  invalid_arguments: "EINVAL",
  limit_exceeded: "EFBIG",
};

/** The host's files, one blocking operation at a time. A failure is thrown as the error that a system call gives. */
export class HostFiles {
  /** Why the host last refused an operation. An errno has no room for that. */
  refusal?: { code: string; message: string };

  readonly error: (errno: string) => Error;
  readonly #link: HostLink;

  constructor(link: HostLink, error: (errno: string) => Error) {
    this.#link = link;
    this.error = error;
  }

  do<Op extends keyof FileOperations>(op: Op, path: string, args: FileOperations[Op][0] = {}): FileOperations[Op][1] {
    const reply = this.#link.ask(JSON.stringify({ tool: FILE_SERVICE, args: { op, path, ...args } }));
    const answer = JSON.parse(textOf(reply));

    if (reply.kind !== Kind.reply) {
      this.refusal = answer.error;
      throw this.error(ERRNO_OF_CODE[answer.error.code] ?? "EIO");
    }
    if (answer?.errno) throw this.error(answer.errno);
    return answer;
  }
}
