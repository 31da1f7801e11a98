/** The exit statuses. Those that a run can cause have the same names as the run's `status`. */
export const EXIT = { success: 0, error: 1, usage: 2, timeout: 124, interrupted: 130 } as const;

export function exitStatusOf(runStatus: unknown): number {
  const isKnown = runStatus === "success" || runStatus === "timeout" || runStatus === "interrupted";
  return isKnown ? EXIT[runStatus] : EXIT.error;
}
