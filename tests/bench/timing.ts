export const PYTHON = "/usr/bin/python3";

export const WARM_UP_RUNS = 600;

export async function milliseconds(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** The mean time of `count` repeats, back to back. */
export async function mean(count, work) {
  const total = await milliseconds(async () => {
    for (let repeat = 0; repeat < count; repeat++) await work();
  });
  return total / count;
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/**
 * Takes turns between measurements, so that a busy spell of the machine falls on work and baseline alike. Gives the
 * median of each, after one round that only warms up.
 */
export async function inTurns(rounds, ...measurements) {
  const samples = measurements.map(() => []);

  for (let round = 0; round <= rounds; round++) {
    for (const [index, measure] of measurements.entries()) samples[index].push(await measure());
  }
  return samples.map((taken) => median(taken.slice(1)));
}

/** Runs a program that must succeed, and gives its stdout. */
export async function spawn(program, args, options = {}) {
  const { success, stdout, stderr } = await new Deno.Command(program, { args, ...options }).output();
  if (!success) throw new Error(`${program} failed: ${new TextDecoder().decode(stderr)}`);
  return new TextDecoder().decode(stdout);
}

/** Baseline P: starting Debian's CPython, as a runtime that forks a process for each script must. */
export const startPython = () => mean(20, () => spawn(PYTHON, ["-c", "import json, socket"]));

/** A script's result. A benchmark of failing runs would measure nothing. */
export async function succeeded(running) {
  const run = await running;
  if (run.status !== "success") throw new Error(run.error);
  return run;
}

/** Makes enough runs for a runtime's templates to finish their warm-up. */
export async function warmed(t, languages = ["python"]) {
  for (const language of languages) await mean(WARM_UP_RUNS, () => succeeded(t[language]("1")));
  return t;
}
