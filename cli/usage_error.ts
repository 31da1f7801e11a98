/** A mistake on the command line. Its message is shown without a stack trace. */
export class UsageError extends Error {
  override name = "UsageError";
}
