import assert from "node:assert/strict";

/** The only failures that a kill excuses, and whose death each must follow. */
const EXCUSES = [
  [/The sandbox (process|did not start: it) was killed by SIGKILL/, ["python", "javascript"]],
  [/The Python snapshot could not be built: its process was killed by SIGKILL/, ["python"]],
  [/The process of the file tools was killed by SIGKILL/, ["files"]],
  [/The command ended with 137/, ["shell", "spawner"]],
  [/The sandbox's process ended before the command started/, ["spawner"]],
];

/** Work that says it was hit by a kill. It is a breach unless there was such a kill. */
export class Casualty extends Error {
  constructor(message, kinds) {
    super(message);
    this.kinds = kinds;
  }
}

export function throwIfCasualty(error) {
  const [pattern, kinds] = EXCUSES.find(([pattern]) => pattern.test(error ?? "")) ?? [];
  if (pattern) throw new Casualty(pattern.exec(error)[0], kinds);
}

/** Checks the given fields of a run's result. By default the run must have succeeded. */
export function expectRun(run, fields) {
  if (run.status === "error") throwIfCasualty(run.error);

  const expected = { status: "success", ...fields };
  const actual = Object.fromEntries(Object.keys(expected).map((key) => [key, run[key]]));
  assert.deepEqual(actual, expected, `Wanted ${JSON.stringify(expected).slice(0, 300)} of ${JSON.stringify(run)}`);
}
