/** Prints results as Node's `spec` reporter does. */

import { util } from "../../natives.ts";
import { write } from "../../node/console.ts";
import { performance } from "../../web/performance.ts";

export interface Result {
  name: string;
  depth: number;
  isSuite: boolean;
  skip?: boolean | string;
  todo?: boolean | string;
  /** It has no `error` if only a subtest failed. */
  failure?: { error?: unknown; isCancelled?: boolean };
  diagnostics: string[];
}

export class Report {
  readonly #start = performance.now();
  readonly #counts = { tests: 0, suites: 0, pass: 0, fail: 0, cancelled: 0, skipped: 0, todo: 0 };
  readonly #failures: string[] = [];

  /** For a test that has subtests. */
  announce({ name, depth }: Result): void {
    print(`▶ ${name}`, depth);
  }

  add({ name, depth, isSuite, skip, todo, failure, diagnostics }: Result, ms: number): void {
    const mark = skip ? "﹣" : !failure ? "✔" : todo ? "⚠" : "✖";
    const note = [skip, todo].find((each) => each && each !== true) ?? (skip ? "SKIP" : todo && "TODO");
    const line = `${mark} ${name} (${rounded(ms)}ms)${note ? ` # ${note}` : ""}`;

    print(line, depth);
    for (const text of diagnostics) print(`ℹ ${text}`, depth);
    if (failure && "error" in failure) this.#failures.push(`\n${line}\n${indented(util.inspect(failure.error), 1)}`);

    this.#counts[isSuite ? "suites" : "tests"]++;
    if (isSuite) return;
    this.#counts[skip ? "skipped" : todo ? "todo" : !failure ? "pass" : failure.isCancelled ? "cancelled" : "fail"]++;
  }

  summarise(): void {
    const totals = { ...this.#counts, duration_ms: rounded(performance.now() - this.#start) };

    for (const [name, total] of Object.entries(totals)) print(`ℹ ${name} ${total}`);
    if (this.#failures.length > 0) print(["\n✖ failing tests:", ...this.#failures].join("\n"));
  }
}

function print(text: string, depth = 0): void {
  write("stdout", `${indented(text, depth)}\n`);
}

function indented(text: string, depth: number): string {
  return text.replace(/^(?=.)/gm, "  ".repeat(depth));
}

function rounded(ms: number): number {
  return Number(ms.toFixed(6));
}
