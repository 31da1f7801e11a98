/** QuickJS's `error.stack` lacks the name and the message that Node's starts with, and it holds our frames. */

const FRAMES_ALONE = /^( {4}at .*\n)*$/;

/** The stack as Node would have it. One that a script wrote itself is left as it is. */
export function stackOf({ name = "Error", message, stack = "" }: Error): string {
  if (!FRAMES_ALONE.test(stack)) return stack;

  const frames = stack.split("\n").filter((line) => line.includes("<script"));
  return [message ? `${name}: ${message}` : name, ...frames].join("\n");
}

/** Mends the stack of an error that a script is about to get hold of. */
export function mendStack(thrown: unknown): void {
  if (thrown instanceof Error) Reflect.set(thrown, "stack", stackOf(thrown));
}
