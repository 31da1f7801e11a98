import type { FileOperation, FileOperations } from "../../../../runtime/sandbox/file_protocol.ts";
import type { Posix } from "../posix/posix.ts";
import type { Access } from "./access.ts";
import type { Descriptors } from "./descriptors.ts";

/** What one operation has to work with. */
export interface Context {
  posix: Posix;
  access: Access;
  descriptors: Descriptors;

  /** The bytes that followed the request. */
  input: Uint8Array;
  /** Set by an operation whose reply is followed by bytes. */
  output?: Uint8Array;
  /** Set by `open`. */
  fd?: number;

  /** Must come just before a change. A resume repeats a repeatable one if it cannot tell whether it was made. */
  beforeChange(kind: "repeatable" | "unrepeatable"): void;
  /** Whether this run made the file at a real path. */
  isOwn(path: string): Promise<boolean>;
  /** Whether the operator has rules, which could be about any path. */
  hasRules: boolean;
}

type Answer<Value> = [Value] extends [null] ? void : Value;

export type Operations<Name extends FileOperation> = {
  [Each in Name]: (
    context: Context,
    ...args: Parameters<FileOperations[Each]>
  ) => Promise<Answer<ReturnType<FileOperations[Each]>>>;
};
