import { messageOf } from "../lib/errors.ts";
import { StoreError } from "./store/store_error.ts";

/** For a write that had to come first, so that the work behind it did not start. */
export function journalFailure(cause: unknown): StoreError {
  const start = "Nothing was done, because the journal cannot be written";

  return cause instanceof StoreError
    ? new StoreError(cause.fault, `${start}. ${cause.message}`, { cause })
    : new StoreError("other", `${start}: ${messageOf(cause)}. Run \`talaria doctor\` to check the store.`, { cause });
}
