import { HeldCalls } from "../../runtime/apps/chat/held_calls.ts";
import type { Kernel } from "../../runtime/kernel.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { readRequest } from "../../runtime/runs/recording.ts";
import type { Answer, UserPrompt } from "../../runtime/tool/prompt.ts";
import type { PrincipalFor } from "../../runtime/tool/stored_principal.ts";

/** A prompt of a run, or, without a `run_id`, of a held call. */
export type OpenPrompt = Omit<UserPrompt, "run_id"> & { owner: string; run_id?: string };

/** The prompts that are waiting for a person, of every owner and every process. */
export class OpenPrompts {
  readonly #kernel: Kernel;
  readonly #held: HeldCalls;
  readonly #principalFor: PrincipalFor;

  constructor(kernel: Kernel, principalFor: PrincipalFor) {
    this.#kernel = kernel;
    this.#held = new HeldCalls(kernel.store);
    this.#principalFor = principalFor;
  }

  /** Secrets are masked in the result. */
  open(): OpenPrompt[] {
    const { journal: { index, waits }, secrets } = this.#kernel;

    index.markOrphansInterrupted();
    const open: OpenPrompt[] = [...waits.promptsOfEveryOwner(), ...this.#held.open()];
    return open.map(({ id, run_id, owner, ...shown }) => ({ id, run_id, owner, ...secrets.mask(shown) }));
  }

  /** Resumes the work with its owner's rights, not the answerer's. Throws a `ToolError` if it cannot. */
  async answer({ id, run_id }: OpenPrompt, answer: Answer): Promise<void> {
    const { control, journal } = this.#kernel;

    if (run_id === undefined) {
      if (await this.#held.answer(id, answer)) return;
      throw new ToolError("not_found", "That has been answered already.");
    }

    const run = control.find(run_id);
    const { workspace, remote, toolsets } = readRequest(journal.index, run);
    const principal = this.#principalFor({
      owner: run.owner,
      workspace,
      backend: remote?.backend ?? "local",
      toolsets,
    });
    if (!principal) {
      await control.cancel(run);
      throw new ToolError("denied", `The run was cancelled, as ${run.owner} has no access any more.`);
    }

    await control.prepareToResume(run);
    await control.decide(run, id, answer, { principal });
  }
}
