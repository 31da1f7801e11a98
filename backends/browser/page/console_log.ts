import type { BrowserContext } from "playwright-core";
import { clip } from "../../../runtime/lib/text.ts";

const MAX_ENTRIES = 200;
const MAX_TEXT_CHARS = 2000;

/** The latest console messages and uncaught errors of a context's pages. */
export class ConsoleLog {
  readonly #messages: { type: string; text: string }[] = [];
  readonly #errors: { message: string }[] = [];

  constructor(context: BrowserContext) {
    context.on("console", (message) => {
      const type: string = message.type();
      if (type !== "verbose") keep(this.#messages, { type, text: clip(message.text(), MAX_TEXT_CHARS, "") });
    });
    context.on("weberror", (thrown) => {
      const { name, message } = thrown.error();
      keep(this.#errors, { message: clip(name ? `${name}: ${message}` : message, MAX_TEXT_CHARS, "") });
    });
  }

  read(clear: boolean) {
    const take = <Entry>(entries: Entry[]) => clear ? entries.splice(0) : [...entries];
    return { messages: take(this.#messages), errors: take(this.#errors) };
  }
}

function keep<Entry>(entries: Entry[], entry: Entry): void {
  if (entries.push(entry) > MAX_ENTRIES) entries.shift();
}
