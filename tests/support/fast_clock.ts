import { mock } from "node:test";

const STEP_MS = 10;

/** Until it is disposed of, timeouts are fast-forwarded by at most `seconds` in all, so longer ones do not fire. */
export function fastClock(seconds) {
  mock.timers.enable({ apis: ["setTimeout"] });
  const ticking = setInterval(() => mock.timers.tick(seconds-- > 0 ? 1000 : STEP_MS), STEP_MS);

  return {
    [Symbol.dispose]() {
      clearInterval(ticking);
      mock.timers.reset();
    },
  };
}
