import type { RunResult } from "../../mod.ts";
import { stderr, stdout } from "./output.ts";

/** Shows a run to a person: its output as it comes, then its error or its result. */
export class RunPrinter {
  readonly #onReaderGone: () => void;
  #hasPrinted = false;
  #isReaderGone = false;
  #isStderrMidLine = false;

  constructor(onReaderGone: () => void) {
    this.#onReaderGone = onReaderGone;
  }

  readonly print = (text: string, stream: "stdout" | "stderr"): void => {
    if (text === "") return;

    if (stream === "stderr") {
      stderr.write(text);
      this.#isStderrMidLine = !text.endsWith("\n");
      return;
    }

    this.#hasPrinted = true;
    if (stdout.write(text)) return;

    this.#isReaderGone = true;
    this.#onReaderGone();
  };

  finish({ status, result, error }: RunResult, resumeCommand?: string): void {
    if (this.#isReaderGone && status === "interrupted") return;

    if (error !== null) stderr.line((this.#isStderrMidLine ? "\n" : "") + error.trimEnd());
    if (status === "awaiting_approval") stderr.line("The run awaits approval. Resume it at a terminal, or with --yes.");
    if (resumeCommand) stderr.line(`To go on: ${resumeCommand}`);
    if (result !== null && !this.#hasPrinted) stdout.json(result, { compact: true });
  }
}
