import { createHmac } from "node:crypto";
import { keyOf, newSecret, splitSecrets } from "../../config/webhook_secret.ts";
import type { Store } from "../../journal/store/store.ts";
import type { Secrets } from "../../lib/secrets.ts";

/** Each owner's webhook secrets: those that the operator has set, or else one that is generated and stored. */
export class SigningSecrets {
  readonly #configured: ReadonlyMap<string, string | undefined>;
  readonly #store: Store;
  readonly #masked: Secrets;

  constructor(configured: ReadonlyMap<string, string | undefined>, store: Store, masked: Secrets) {
    this.#configured = configured;
    this.#store = store;
    this.#masked = masked;

    for (const owner of configured.keys()) this.#mask(this.#existing(owner) ?? []);
  }

  /** The newest comes first. */
  async of(owner: string): Promise<string[]> {
    const existing = this.#existing(owner);
    if (existing) return existing;

    const insert = this.#store.sql("INSERT OR IGNORE INTO settings VALUES (?, ?)");
    await this.#store.write(() => insert.run(settingOf(owner), newSecret()));
    return this.#mask(this.#existing(owner)!);
  }

  /** The headers that Standard Webhooks defines, for an attempt that is made now. */
  async sign(owner: string, id: string, body: string): Promise<Record<string, string>> {
    const secrets = await this.of(owner);
    const timestamp = String(Math.floor(Date.now() / 1000));
    const signatureBy = (secret: string) =>
      `v1,${createHmac("sha256", keyOf(secret)!).update(`${id}.${timestamp}.${body}`).digest("base64")}`;

    return {
      "webhook-id": id,
      "webhook-timestamp": timestamp,
      "webhook-signature": secrets.map(signatureBy).join(" "),
    };
  }

  #existing(owner: string): string[] | undefined {
    const text = this.#configured.get(owner) ??
      this.#store.sql("SELECT value FROM settings WHERE name = ?").get(settingOf(owner))?.value;
    return text ? splitSecrets(String(text)) : undefined;
  }

  #mask(secrets: string[]): string[] {
    for (const secret of secrets) this.#masked.add("webhook_secret", secret);
    return secrets;
  }
}

function settingOf(owner: string): string {
  return `webhook_secret of ${owner}`;
}
