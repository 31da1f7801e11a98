import type { BrowserContext } from "playwright-core";

const MAX_ENTRIES = 200;
const MAX_TEXT_CHARS = 2000;

/** The latest of what a context's pages have logged and thrown. */
export class ConsoleLog {
  readonly #messages: { type: string; text: string }[] = [];
  readonly #errors: { message: string }[] = [];

  constructor(context: BrowserContext) {
    context.on("console", (message) => {
      const type: string = message.type();
      if (type !== "verbose") keep(this.#messages, { type, text: cut(message.text()) });
    });
    context.on("weberror", (thrown) => {
      const { name, message } = thrown.error();
      keep(this.#errors, { message: cut(name ? `${name}: ${message}` : message) });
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

function cut(text: string): string {
  return text.slice(0, MAX_TEXT_CHARS).toWellFormed();
}
