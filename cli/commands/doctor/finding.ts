/** One thing that was checked. A `warning` costs some feature; with a `failure`, what was set up does not work. */
export interface Finding {
  check: string;
  status: "ok" | "warning" | "failure";
  /** What was found, and unless all is well, its fix. */
  detail: string;
}

export const ok = (check: string, detail: string): Finding => ({ check, status: "ok", detail });
export const warning = (check: string, detail: string): Finding => ({ check, status: "warning", detail });
export const failure = (check: string, detail: string): Finding => ({ check, status: "failure", detail });
