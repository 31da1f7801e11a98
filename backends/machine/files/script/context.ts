import type { FileOperation, FileOperations } from "../../../../runtime/sandbox/file_protocol.ts";
import type { Posix } from "../posix/posix.ts";
import type { Descriptors } from "./descriptors.ts";
import type { PathAuthorizer } from "./path_authorizer.ts";

export interface OperationContext {
  posix: Posix;
  access: PathAuthorizer;
  descriptors: Descriptors;

  /** The bytes that followed the request. */
  input: Uint8Array;
  /** Set by an operation whose reply is followed by bytes. */
  output?: Uint8Array;
  /** Set by `open`. */
  fd?: number;

  /**
   * Call this just before a change. If a resume cannot tell whether the change was made, it repeats only a repeatable
   * one.
   */
  beforeChange(kind: "repeatable" | "unrepeatable"): void;
  /** Whether this run made the file at a real path. */
  isOwn(path: string): Promise<boolean>;
  /** Whether the operator has rules, which could be about any path. */
  hasRules: boolean;
}

type Answer<Value> = [Value] extends [null] ? void : Value;

export type Operations<Name extends FileOperation> = {
  [Each in Name]: (
    context: OperationContext,
    ...args: Parameters<FileOperations[Each]>
  ) => Promise<Answer<ReturnType<FileOperations[Each]>>>;
};
