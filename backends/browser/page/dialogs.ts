import type { BrowserContext, Dialog } from "playwright-core";
import { ToolError } from "../../../runtime/lib/errors.ts";

const MAX_NOTES = 10;
const MAX_MESSAGE_CHARS = 2000;

export interface DialogInfo {
  id: string;
  type: string;
  message: string;
  default_prompt?: string;
  /** Absent while it waits. */
  action?: "accept" | "dismiss";
}

/** An alert or a warning about leaving is accepted at once. A question waits, if anyone can answer it. */
export class Dialogs {
  /** Whether a question that opens now should wait. */
  holds = false;
  onHeld?: () => void;

  readonly #held = new Map<Dialog, DialogInfo>();
  #answered: DialogInfo[] = [];
  #lastAccepted?: DialogInfo;
  #count = 0;

  constructor(context: BrowserContext) {
    context.on("dialog", (dialog) => this.#opened(dialog));
    context.on("dialogclosed", (dialog) => this.#held.delete(dialog));
  }

  get pending(): DialogInfo[] {
    return [...this.#held].filter(([dialog]) => !dialog.page()?.isClosed()).map(([, note]) => note);
  }

  /** Those that were answered on the caller's behalf since this was last asked. */
  takeAnswered(): DialogInfo[] {
    return this.#answered.splice(0);
  }

  async dismissAll(): Promise<void> {
    this.#lastAccepted = undefined;
    await Promise.all(Array.from(this.#held, ([dialog, note]) => this.#answerUnasked(dialog, note, "dismiss")));
  }

  async answer(action: "accept" | "dismiss", text?: string, id = this.pending[0]?.id): Promise<DialogInfo> {
    const [dialog, note] = this.#held.entries().find(([, note]) => note.id === id) ?? [];

    if (dialog && note) {
      this.#held.delete(dialog);
      await (action === "accept" ? dialog.accept(text ?? note.default_prompt) : dialog.dismiss());
      return { ...note, action };
    }

    // A caller who has been told of an alert may well answer it.
    const alert = this.#lastAccepted;
    this.#lastAccepted = undefined;
    if (alert && (id ?? alert.id) === alert.id) return alert;

    const others = this.pending.map(({ id }) => id).join(", ");
    throw new ToolError("not_found", others ? `No dialog has that id. These wait: ${others}.` : "No dialog is open.");
  }

  #opened(dialog: Dialog): void {
    const type = dialog.type();
    const cut = (text: string) => text.slice(0, MAX_MESSAGE_CHARS).toWellFormed();
    const note: DialogInfo = { id: `d${++this.#count}`, type, message: cut(dialog.message()) };
    if (type === "prompt") note.default_prompt = cut(dialog.defaultValue());

    if (type === "alert") this.#lastAccepted = { ...note, action: "accept" };
    if (type === "alert" || type === "beforeunload") return void this.#answerUnasked(dialog, note, "accept");
    if (!this.holds) return void this.#answerUnasked(dialog, note, "dismiss");

    this.#held.set(dialog, note);
    this.onHeld?.();
  }

  async #answerUnasked(dialog: Dialog, note: DialogInfo, action: "accept" | "dismiss"): Promise<void> {
    this.#held.delete(dialog);
    if (this.#answered.length < MAX_NOTES) this.#answered.push({ ...note, action });

    // Its page may have gone meanwhile.
    await dialog[action]().catch(() => {});
  }
}
