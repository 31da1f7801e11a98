import { machineOf } from "../../backends/machine/machine.ts";
import type { StartOptions, TerminalSandbox } from "../../backends/machine/shell/terminal_backend.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import { LiveShells } from "./attached_shell.ts";

/** How far an approval lets this call's command go beyond the sandbox. */
export function escapeOf({ isUnconfined, granted }: ToolContext): StartOptions["escape"] {
  return isUnconfined ? "all" : granted.length > 0 ? granted.map(({ path }) => path) : undefined;
}

/** Checks the guarded files around each call of one scope that runs programs, and once more when the scope closes. */
export class SandboxedCalls implements AsyncDisposable {
  /** The ids of the background processes that may still be running. */
  readonly #processes = new Set<string>();
  readonly #scope: Scope;
  readonly #notify: Notify;
  #snapshot?: ReturnType<TerminalSandbox["snapshot"]>;
  #running = 0;
  #runningUnconfined = 0;

  /** Get it before the scope starts any program, so that it is disposed of after they have ended. */
  static of(scope: Scope, notify: Notify): SandboxedCalls {
    return scope.resource(SandboxedCalls, () => new SandboxedCalls(scope, notify));
  }

  private constructor(scope: Scope, notify: Notify) {
    this.#scope = scope;
    this.#notify = notify;
  }

  /** Runs one call. `outputOf` picks the text in which a denial would show. The note is what the caller should be told. */
  async run<Result>(
    work: () => Promise<Result>,
    outputOf: (result: Result) => string,
    isUnconfined = false,
  ): Promise<{ result: Result; note?: string }> {
    const { sandbox } = machineOf(this.#scope).terminal;
    if (!sandbox || !(await sandbox.status()).active) return { result: await work() };

    // While none of the scope's programs runs, a change is the user's own.
    if (this.#isIdle) this.#snapshot = sandbox.snapshot();
    const notes = isUnconfined ? this.#revert() : [];
    const outcome = Promise.try(work);

    this.#running++;
    if (isUnconfined) this.#runningUnconfined++;
    await outcome.catch(() => {});
    this.#running--;
    if (isUnconfined) this.#runningUnconfined--;

    if (isUnconfined) this.#snapshot = sandbox.snapshot();
    else notes.push(...this.#revert());

    if (this.#isIdle) this.#snapshot = undefined;
    else LiveShells.of(this.#scope).over.then(() => this.#finishIfIdle());

    const result = await outcome;
    const denial = isUnconfined ? undefined : sandbox.explainDenial(outputOf(result));
    return { result, note: [...notes, denial ?? ""].join(" ").trim() || undefined };
  }

  started(id: string): void {
    this.#processes.add(id);
  }

  ended(id: string): void {
    this.#processes.delete(id);
    this.#finishIfIdle();
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.#revert();
    return Promise.resolve();
  }

  get #isIdle(): boolean {
    return this.#running === 0 && this.#processes.size === 0 && LiveShells.of(this.#scope).isEmpty;
  }

  #finishIfIdle(): void {
    if (!this.#isIdle) return;

    this.#revert();
    this.#snapshot = undefined;
  }

  #revert(): string[] {
    // A change may be the very one that the user has approved.
    if (this.#runningUnconfined > 0) return [];

    return (this.#snapshot?.revert() ?? []).map((message) => {
      this.#notify({ level: "warning", message });
      return `${message} To make that change, call terminal with unconfined: true, which needs the user's approval.`;
    });
  }
}
