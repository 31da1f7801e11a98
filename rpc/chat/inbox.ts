import type { Store } from "../../runtime/journal/store/store.ts";

/** Telegram numbers its updates afresh after a quiet week, and keeps none for more than a day. */
const CURSOR_LIFE_MS = 2 * 24 * 3600 * 1000;

export interface Letter {
  number: number;
  text: string;
  /** Once its turn has begun: the chat that it is part of, and its place there. */
  chat: string | null;
  position: number | null;
}

/** What has been received and not yet answered, and which chat each account is in. */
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
    return Date.now() - at < CURSOR_LIFE_MS ? cursor : undefined;
  }

  /** Moves the cursor, and keeps the message if there is one: both or neither. */
  advance(cursor: number, message?: { account: string; text: string }): Promise<void> {
    return this.#store.write(() => {
      if (message) {
        this.#store.sql("INSERT INTO inbox (account, text) VALUES (?, ?)").run(message.account, message.text);
      }

      const value = JSON.stringify({ cursor, at: Date.now() });
      this.#store.sql("INSERT OR REPLACE INTO settings VALUES (?, ?)").run(this.#setting, value);
    });
  }

  /** Those that are owed an answer. */
  accounts(): string[] {
    return this.#store.sql("SELECT DISTINCT account FROM inbox").all().map(({ account }) => String(account));
  }

  next(account: string): Letter | undefined {
    const row = this.#store.sql("SELECT * FROM inbox WHERE account = ? ORDER BY number LIMIT 1").get(account);
    return row as Letter | undefined;
  }

  begin({ number }: Letter, account: string, chat: string, position: number): Promise<void> {
    return this.#store.write(() => {
      this.#store.sql("UPDATE inbox SET chat = ?, position = ? WHERE number = ?").run(chat, position, number);
      this.#store.sql("INSERT OR REPLACE INTO conversations VALUES (?, ?)").run(account, chat);
    });
  }

  async finish({ number }: Letter): Promise<void> {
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
