import { isWrapper, type Outline, outline } from "./outline.ts";
import type { ActionName, ArgsOf, Interruptible, ResultOf } from "./page/actions.ts";
import { type AriaNode, everyNode } from "./page/aria_tree.ts";
import type { DialogInfo } from "./page/dialogs.ts";
import type { CommandResult } from "./page/page_controller.ts";
import type { Refs, Target } from "./page/refs.ts";
import type { BrowserUrlGuard } from "./url_guard.ts";

type Outcome<Name extends ActionName> = ResultOf<Name> | (Name extends Interruptible ? undefined : never);

/** The page after a call, and the dialogs that opened during it. */
export interface PageState {
  url: string;
  title: string;
  dialogs?: DialogInfo[];
  pending_dialogs?: DialogInfo[];
}

/** One tool call's exclusive access to its scope's browser. */
export class BrowserLease {
  readonly #send: (action: ActionName, args: unknown, timeoutSeconds?: number) => Promise<CommandResult>;
  readonly #refs: Refs;
  readonly #answered: DialogInfo[] = [];
  #latest?: CommandResult;

  constructor(
    send: (action: ActionName, args: unknown, timeoutSeconds?: number) => Promise<CommandResult>,
    refs: Refs,
    readonly urlGuard: BrowserUrlGuard,
  ) {
    this.#send = send;
    this.#refs = refs;
  }

  /** Whether a dialog is blocking the page until it is answered. */
  get hasPendingDialog(): boolean {
    return Boolean(this.#latest?.pending.length);
  }

  get pageState(): PageState {
    const { url = "", title = "", pending = [] } = this.#latest ?? {};
    const dialogs = this.#answered;
    return {
      url,
      title,
      ...dialogs.length > 0 && { dialogs },
      ...this.hasPendingDialog && { pending_dialogs: pending },
    };
  }

  /** Takes `e5` or `@e5`. */
  target(ref: string): Target {
    return this.#refs.target(ref);
  }

  /** Resolves to `undefined` if a dialog interrupted the action. */
  async do<Name extends ActionName>(action: Name, args: ArgsOf<Name>, timeoutSeconds?: number): Promise<Outcome<Name>> {
    const result = this.#latest = await this.#send(action, args, timeoutSeconds);
    this.#answered.push(...result.answered);
    return result.value as Outcome<Name>;
  }

  /** The page's accessibility tree, with the scope's own refs. */
  async tree({ boxes = false } = {}): Promise<AriaNode[]> {
    const seen = await this.do("readTree", { boxes }).catch((error) => {
      // Playwright may have given its refs to other elements by now.
      this.#refs.clear();
      throw error;
    });
    if (!seen) return [];

    const nameOf = this.#refs.renew(seen.tab);
    for (const node of everyNode(seen.tree)) {
      if (node.ref && !isWrapper(node)) node.ref = nameOf(node.ref, node.document);
    }
    return seen.tree;
  }

  async snapshot(full: boolean): Promise<Outline> {
    const tree = await this.tree();
    const [dialog] = this.#latest?.pending ?? [];
    if (!dialog) return outline(tree, full);

    const snapshot = `- ${dialog.type} dialog ${JSON.stringify(dialog.message)}\n` +
      "[The page waits. Answer with browser_dialog. Any other browser tool dismisses the dialog.]";
    return { snapshot, element_count: 0, truncated: false };
  }
}
