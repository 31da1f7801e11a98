import assert from "node:assert/strict";
import * as fc from "fast-check";

/** `TALARIA_FUZZ=100` tries a hundred times as many cases, from a new seed or from `TALARIA_FUZZ_SEED`. */
const FACTOR = Number(Deno.env.get("TALARIA_FUZZ") ?? 1);
const SEED = Number(Deno.env.get("TALARIA_FUZZ_SEED") ?? (FACTOR === 1 ? 1 : Date.now() % 2 ** 31));

/** At this length, one pass takes milliseconds, and a pass from each position takes many seconds. */
const PUMPED_LENGTH = 200_000;
const PATIENCE_MS = 2000;

export function fuzz(name, ...casesArbitrariesAndCheck) {
  Deno.test(name, () => property(...casesArbitrariesAndCheck));
}

export function property(cases, ...arbitrariesThenCheck) {
  const check = arbitrariesThenCheck.pop();
  const holds = fc.asyncProperty(...arbitrariesThenCheck, async (...values) => void await check(...values));

  return fc.assert(holds, { seed: SEED, numRuns: cases * FACTOR });
}

/** Text that is made of a format's own pieces, and so gets further into its parser than random text would. */
export function soup(pieces, maxLength = 30) {
  return fc.array(fc.constantFrom(...pieces), { maxLength, size: "max" }).map((chosen) => chosen.join(""));
}

/** Looks for backtracking and rescanning, with text in which a few pieces come again and again. */
export function fuzzTime(name, cases, pieces, parse, examples = []) {
  function check([before, unit, after]) {
    const text = before + unit.repeat(PUMPED_LENGTH / (unit.length || 1)) + after;
    const isQuick = () => {
      const started = performance.now();
      parse(text);
      return performance.now() - started < PATIENCE_MS;
    };

    // A busy machine may stall one try.
    assert.ok(isQuick() || isQuick(), `It took over ${PATIENCE_MS} ms.`);
  }

  const property = fc.property(fc.tuple(soup(pieces, 3), soup(pieces, 2), soup(pieces, 2)), check);
  const options = { seed: SEED, numRuns: cases * FACTOR, endOnFailure: true, examples: examples.map((one) => [one]) };
  Deno.test(name, () => fc.assert(property, options));
}

/** What `parse` gives, or nothing if it refuses in the documented way. */
export function unlessRefused(parse) {
  try {
    return parse();
  } catch (error) {
    if (error.code !== "invalid_arguments") throw error;
  }
}
