/** @import { Approval, Reply } from "./api_types.d.ts" */
/** @import { Api } from "./api.js" */

import { approvalCard, questionCard } from "./cards.js";
import { arrange, find } from "./elements.js";
import { count } from "./format.js";

const POLL_MS = 2000;
const MAX_CARDS = 20;

/** The approvals that are pending for this token. Dispatches `update` after each poll. */
export class Approvals extends EventTarget {
  /** @type {Approval[]} */
  pending = [];

  #api;
  #stale = false;
  #wake = () => {};
  /** @type {WeakMap<Element, Map<string, Element>>} */
  #cards = new WeakMap();

  /** @param {Api} api */
  constructor(api) {
    super();
    this.#api = api;
  }

  /** @param {AbortSignal} signal */
  async watch(signal) {
    while (!signal.aborted) {
      this.#stale = false;
      // A server that is restarting fails a few polls. The next successful poll updates the page.
      await this.#load(signal).catch(() => {});
      if (this.#stale) continue;

      await new Promise((resolve) => {
        this.#wake = () => resolve(null);
        setTimeout(resolve, POLL_MS);
      });
    }
  }

  /** Asks the server now, not at the next poll. */
  refresh() {
    this.#stale = true;
    this.#wake();
  }

  /**
   * Fills `list` with cards, keeping those that it has.
   * @param {Element} list
   * @param {Approval[]} approvals
   */
  draw(list, approvals) {
    const cards = new Map();

    for (const approval of approvals.slice(0, MAX_CARDS)) {
      const kept = this.#cards.get(list)?.get(approval.id);
      const card = approval.question === undefined ? approvalCard : questionCard;
      cards.set(approval.id, kept ?? card(approval, (reply) => this.#answer(approval, reply), this.#api.rights));
    }

    this.#cards.set(list, cards);
    arrange(list, Array.from(cards.values()));
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    /** @type {{ approvals: Approval[] }} */
    const { approvals } = await this.#api.get("approvals", signal);
    const total = approvals.length;

    this.pending = approvals;
    this.draw(find("div", "approval-list"), approvals);

    document.title = total > 0 ? `(${count(total)}) Talaria` : "Talaria";
    find("span", "approval-count").textContent = total > 0 ? count(total) : "";
    find("span", "approval-range").textContent = total > MAX_CARDS ? `The first ${MAX_CARDS} of ${count(total)}` : "";
    find("p", "no-approvals").hidden = total > 0;
    this.dispatchEvent(new Event("update"));
  }

  /**
   * @param {Approval} approval
   * @param {Reply} reply
   */
  async #answer({ id }, reply) {
    await this.#api.post(`approvals/${encodeURIComponent(id)}`, reply).finally(() => this.refresh());
  }
}
