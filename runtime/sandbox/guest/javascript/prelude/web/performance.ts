import { host } from "../natives.ts";

let origin: number | undefined;

/** It counts from its first use, so that a run that never asks the time has no reading to record. */
export const performance = {
  get timeOrigin(): number {
    return origin ??= host.now();
  },

  now: (): number => -performance.timeOrigin + host.now(),
};
