import type { HashSpec } from "../../crypto_state.ts";
import { callPlatform } from "../call_platform.ts";
import { type Buffer, from } from "../node/buffer.ts";
import { bytesOf, joinBytes } from "../web/text_coding.ts";
import { makeTransform } from "./lazy_transform.ts";
import { withCode } from "./node_errors.ts";

export type Data = string | ArrayBuffer | ArrayBufferView;

/** Up to this much input is held here. Most hashes then take one call to V8, which keeps nothing for them. */
const MAX_HELD_BYTES = 256 * 1024;

/** What `createHash` and `createHmac` return. */
export class Hash {
  readonly #spec: HashSpec;
  #held: Uint8Array[] = [];
  #heldBytes = 0;
  /** The hash in V8 that has had the earlier input. */
  #id?: number;
  #result?: Uint8Array;
  #isFinalized = false;

  static {
    // As in Node, `digest` still works after the stream has ended.
    makeTransform(Hash, { transform: (hash, chunk) => void hash.update(chunk), flush: (hash) => hash.#finish() });
  }

  constructor(spec: HashSpec) {
    // An unknown algorithm fails now, as it does in Node.
    callPlatform("hash", new Uint8Array(), spec);
    this.#spec = spec;
  }

  update(data: Data, encoding?: string): this {
    if (this.#result) throw finalized();

    const bytes = toBuffer(data, encoding);
    this.#held.push(bytes);
    this.#heldBytes += bytes.length;
    if (this.#heldBytes > MAX_HELD_BYTES) this.#send();
    return this;
  }

  copy(): Hash {
    if (this.#result) throw finalized();

    const copy = new Hash(this.#spec);
    copy.#id = this.#id === undefined ? undefined : callPlatform("copyHash", this.#id);
    return copy.update(joinBytes(this.#held));
  }

  digest(encoding = "buffer"): Buffer | string {
    if (this.#isFinalized) throw finalized();

    this.#isFinalized = true;
    return encoding === "buffer" ? this.#finish() : this.#finish().toString(encoding);
  }

  #finish(): Buffer {
    this.#result ??= this.#id === undefined
      ? callPlatform("hash", joinBytes(this.#held), this.#spec)
      : callPlatform("finishHash", this.#send());
    return from(this.#result);
  }

  /** Passes the held input to V8, and returns the id of the hash there. */
  #send(): number {
    this.#id ??= callPlatform("openHash", this.#spec);
    callPlatform("updateHash", joinBytes(this.#held.splice(0)), this.#id);
    this.#heldBytes = 0;
    return this.#id;
  }
}

/** Returns a copy, so the script may reuse its own bytes. */
export function toBuffer(data: Data, encoding?: string): Buffer {
  return from(typeof data === "string" ? data : bytesOf(data), encoding);
}

function finalized(): Error {
  return withCode(new Error("Digest already called"), "ERR_CRYPTO_HASH_FINALIZED");
}
