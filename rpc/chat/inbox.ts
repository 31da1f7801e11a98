import type { Store } from "../../runtime/journal/store/store.ts";

/** Telegram restarts its update ids after a quiet week, and keeps no update for more than a day. */
const CURSOR_TTL_MS = 2 * 24 * 3600 * 1000;

export interface InboxMessage {
  number: number;
  text: string;
  /** The message's chat and its position there, set once its turn has started. */
  chat: string | null;
  position: number | null;
}

/** Stores the messages that have not been answered yet, and each account's current chat. */
export class Inbox {
  readonly #store: Store;
  readonly #setting: string;

  constructor(store: Store, platform: string) {
    this.#store = store;
    this.#setting = `cursor of ${platform}`;
  }

  get cursor(): number | undefined {
    const row = this.#store.sql("SELECT value FROM settings WHERE name = ?").get(this.#setting);
    const { cursor, at = 0 } = JSON.parse(String(row?.value ?? "{}"));
    return Date.now() - at < CURSOR_TTL_MS ? cursor : undefined;
  }

  /** Moves the cursor and stores the message, if any, in one transaction. */
  advance(cursor: number, message?: { account: string; text: string }): Promise<void> {
    return this.#store.write(() => {
      if (message) {
        this.#store.sql("INSERT INTO inbox (account, text) VALUES (?, ?)").run(message.account, message.text);
      }

      const value = JSON.stringify({ cursor, at: Date.now() });
      this.#store.sql("INSERT OR REPLACE INTO settings VALUES (?, ?)").run(this.#setting, value);
    });
  }

  /** The accounts that have unanswered messages. */
  accounts(): string[] {
    return this.#store.sql("SELECT DISTINCT account FROM inbox").all().map(({ account }) => String(account));
  }

  next(account: string): InboxMessage | undefined {
    const row = this.#store.sql("SELECT * FROM inbox WHERE account = ? ORDER BY number LIMIT 1").get(account);
    return row as InboxMessage | undefined;
  }

  begin({ number }: InboxMessage, account: string, chat: string, position: number): Promise<void> {
    return this.#store.write(() => {
      this.#store.sql("UPDATE inbox SET chat = ?, position = ? WHERE number = ?").run(chat, position, number);
      this.#store.sql("INSERT OR REPLACE INTO conversations VALUES (?, ?)").run(account, chat);
    });
  }

  async finish({ number }: InboxMessage): Promise<void> {
    await this.#store.write(() => this.#store.sql("DELETE FROM inbox WHERE number = ?").run(number));
  }

  async clear(account: string): Promise<void> {
    await this.#store.write(() => this.#store.sql("DELETE FROM inbox WHERE account = ?").run(account));
  }

  /** A chat is stored only once it has a message. */
  chatOf(account: string): string | undefined {
    const select = this.#store.sql("SELECT chat FROM conversations JOIN chats ON id = chat WHERE account = ?");
    return select.get(account)?.chat as string | undefined;
  }

  async leaveChat(account: string): Promise<void> {
    await this.#store.write(() => this.#store.sql("DELETE FROM conversations WHERE account = ?").run(account));
  }
}
