import { mock } from "node:test";

const STEP_MS = 10;

/** Until it is disposed of, timeouts run ahead by up to `seconds` in all, so that no longer one is set off early. */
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
