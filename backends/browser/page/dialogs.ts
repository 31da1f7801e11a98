import type { BrowserContext, Dialog } from "playwright-core";
import { ToolError } from "../../../runtime/lib/errors.ts";

const MAX_ANSWERED = 10;
const MAX_MESSAGE_CHARS = 2000;

export interface DialogInfo {
  id: string;
  type: string;
  message: string;
  default_prompt?: string;
  /** Absent while the dialog is pending. */
  action?: "accept" | "dismiss";
}

/**
 * Accepts alerts and `beforeunload` warnings at once. A confirm or prompt stays pending if the caller can answer it.
 */
export class Dialogs {
  /** Whether a confirm or prompt that opens now stays pending. */
  keepsPending = false;
  onPending?: () => void;

  readonly #open = new Map<Dialog, DialogInfo>();
  #answered: DialogInfo[] = [];
  #lastAccepted?: DialogInfo;
  #count = 0;

  constructor(context: BrowserContext) {
    context.on("dialog", (dialog) => this.#onDialog(dialog));
    context.on("dialogclosed", (dialog) => this.#open.delete(dialog));
  }

  get pending(): DialogInfo[] {
    return [...this.#open].filter(([dialog]) => !dialog.page()?.isClosed()).map(([, info]) => info);
  }

  /** Returns the dialogs that were answered automatically since the last call. */
  takeAnswered(): DialogInfo[] {
    return this.#answered.splice(0);
  }

  async dismissAll(): Promise<void> {
    this.#lastAccepted = undefined;
    await Promise.all(Array.from(this.#open, ([dialog, info]) => this.#autoAnswer(dialog, info, "dismiss")));
  }

  async answer(action: "accept" | "dismiss", text?: string, id = this.pending[0]?.id): Promise<DialogInfo> {
    const [dialog, info] = this.#open.entries().find(([, info]) => info.id === id) ?? [];

    if (dialog && info) {
      this.#open.delete(dialog);
      await (action === "accept" ? dialog.accept(text ?? info.default_prompt) : dialog.dismiss());
      return { ...info, action };
    }

    // A caller that has been told of an alert may try to answer it, though it is already accepted.
    const alert = this.#lastAccepted;
    this.#lastAccepted = undefined;
    if (alert && (id ?? alert.id) === alert.id) return alert;

    const others = this.pending.map(({ id }) => id).join(", ");
    throw new ToolError("not_found", others ? `No dialog has that id. These wait: ${others}.` : "No dialog is open.");
  }

  #onDialog(dialog: Dialog): void {
    const type = dialog.type();
    const cut = (text: string) => text.slice(0, MAX_MESSAGE_CHARS).toWellFormed();
    const info: DialogInfo = { id: `d${++this.#count}`, type, message: cut(dialog.message()) };
    if (type === "prompt") info.default_prompt = cut(dialog.defaultValue());

    if (type === "alert") this.#lastAccepted = { ...info, action: "accept" };
    if (type === "alert" || type === "beforeunload") return void this.#autoAnswer(dialog, info, "accept");
    if (!this.keepsPending) return void this.#autoAnswer(dialog, info, "dismiss");

    this.#open.set(dialog, info);
    this.onPending?.();
  }

  async #autoAnswer(dialog: Dialog, info: DialogInfo, action: "accept" | "dismiss"): Promise<void> {
    this.#open.delete(dialog);
    if (this.#answered.length < MAX_ANSWERED) this.#answered.push({ ...info, action });

    // Its page may have gone meanwhile.
    await dialog[action]().catch(() => {});
  }
}
