import type { Thought } from "../../runtime/apps/agent/message.ts";
import { stringifyJson } from "../../runtime/lib/json.ts";
import { asWritten, type Fields } from "./fetch_events.ts";

/** The kinds of block that come in fragments, and the field that grows. */
const GROWING: Readonly<Record<string, string>> = { "reasoning.text": "text", "reasoning.summary": "summary" };

/**
 * OpenRouter's signed and encrypted reasoning, without which some models refuse the result of a call. A signature
 * holds for a whole block, so the fragments of one are joined.
 */
export class ReasoningDetails {
  readonly #blocks: Fields[] = [];

  /** Gives the number of characters that the fragment adds. */
  add(fragment: Fields): number {
    const last = this.#blocks.at(-1);
    const field = GROWING[String(fragment.type)];
    const isAlike = last !== undefined && last.type === fragment.type && last.index === fragment.index;

    if (field && isAlike && !(last.signature && fragment[field])) {
      const given = Object.fromEntries(Object.entries(fragment).filter(([, value]) => value));
      Object.assign(last, given, { [field]: asWritten(last[field]) + asWritten(fragment[field]) });
    } else {
      this.#blocks.push(fragment);
    }
    return stringifyJson(fragment).length;
  }

  /** The reply's reasoning, with the blocks if there are any. */
  thoughts(text: string): Thought[] {
    if (this.#blocks.length === 0) return text ? [{ text }] : [];

    const legible = text || this.#blocks.map((block) => asWritten(block.text ?? block.summary)).join("");
    return [{ text: legible, provider_data: { openaiCompatible: { reasoning_details: this.#blocks } } }];
  }
}
