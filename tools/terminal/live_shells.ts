import type { Scope } from "../../runtime/tool/scope.ts";
import type { AttachedShell } from "./attached_shell.ts";

/** The shells of one scope that still have a process or a pipe. They end with the scope. */
export class LiveShells implements AsyncDisposable {
  readonly #shells = new Set<AttachedShell>();

  static of(scope: Scope): LiveShells {
    return scope.resource(LiveShells, () => new LiveShells());
  }

  add(shell: AttachedShell): void {
    this.#shells.add(shell);
    shell.over.then(() => this.#shells.delete(shell));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(Array.from(this.#shells, (shell) => shell.destroy()));
  }
}
