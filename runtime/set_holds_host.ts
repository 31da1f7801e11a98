/** Says whether a child keeps the host from exiting. It is safe to call however lately the child has died. */
export function setHoldsHost(child: Deno.ChildProcess, holds: boolean): void {
  try {
    if (holds) child.ref();
    else child.unref();
  } catch (error) {
    // Deno frees a child's handle a moment before its status resolves, and in that moment both calls throw.
    if (!(error instanceof Deno.errors.BadResource)) throw error;
  }
}
