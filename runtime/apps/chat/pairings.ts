import type { Store } from "../../journal/store/store.ts";
import { ToolError } from "../../lib/errors.ts";
import { sha256 } from "../../lib/hash.ts";

export const CODE_MINUTES = 10;

/** Without the letters and digits that look alike. Twelve of them are 60 bits, which nobody guesses by message. */
const ALPHABET = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
const CODE_LENGTH = 12;

export interface Pairing {
  /** Its platform and its id there, such as `telegram:42`. */
  account: string;
  /** The account's display name when it was paired. */
  name: string;
  /** Whether approval requests go to it. */
  approves: boolean;
  paired_at: string;
}

/** The chat accounts that an operator has let in. */
export class Pairings {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** A code that pairs the first account to send it within ten minutes. Only its hash is kept. */
  newCode({ approves = true }: { approves?: boolean } = {}): string {
    const random = crypto.getRandomValues(new Uint8Array(CODE_LENGTH));
    const code = Array.from(random, (byte) => ALPHABET[byte % ALPHABET.length]).join("");

    this.#store.writeBlocking(() => {
      this.#store.sql("DELETE FROM pairing_codes WHERE expires_at <= ?").run(Date.now());
      this.#store.sql("INSERT INTO pairing_codes VALUES (?, ?, ?)")
        .run(sha256(code), Number(approves), Date.now() + CODE_MINUTES * 60_000);
    });
    return code.replace(/.{4}(?!$)/g, "$&-");
  }

  /** Pairs the account if the code is good, and uses the code up. */
  redeem(code: string, account: string, name: string): Promise<boolean> {
    return this.#store.write(() => {
      const used = this.#store.sql("DELETE FROM pairing_codes WHERE hash = ? AND expires_at > ? RETURNING approves")
        .get(sha256(code.toUpperCase().replace(/[\s-]/g, "")), Date.now());
      if (!used) return false;

      this.#store.sql("INSERT OR REPLACE INTO pairings VALUES (?, ?, ?, ?)")
        .run(account, name, used.approves!, new Date().toISOString());
      return true;
    });
  }

  /** Oldest first. */
  list(): Pairing[] {
    return this.#store.sql("SELECT * FROM pairings ORDER BY paired_at").all()
      .map((row) => ({ ...row, approves: row.approves === 1 }) as Pairing);
  }

  has(account: string): boolean {
    return this.#store.sql("SELECT 1 FROM pairings WHERE account = ?").get(account) !== undefined;
  }

  /** Takes effect at once, in every process. */
  revoke(account: string): void {
    const remove = this.#store.sql("DELETE FROM pairings WHERE account = ?");
    if (this.#store.writeBlocking(() => remove.run(account).changes > 0)) return;

    throw new ToolError("not_found", `${JSON.stringify(account)} is not paired. List the pairings for their accounts.`);
  }
}
