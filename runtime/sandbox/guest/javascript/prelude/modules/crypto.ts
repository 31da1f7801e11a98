/** Hashes come from Node's module in V8. Random values come from the run's seed, so that a replay sees the same ones. */

import { callPlatform } from "../call_platform.ts";
import { load } from "../natives.ts";
import { type Buffer, from } from "../node/buffer.ts";
import { process } from "../node/process.ts";
import { crypto } from "../web/crypto.ts";
import { bytesOf, joinBytes } from "../web/text_coding.ts";
import { fromNode } from "./call_node.ts";
import type { Cipher } from "./cipher.ts";
import { makeTransform } from "./lazy_transform.ts";

type Data = string | ArrayBuffer | ArrayBufferView;

const RANDOM_INT_BYTES = 6;
const RANDOM_INT_RANGE = 2 ** (8 * RANDOM_INT_BYTES);

const node = fromNode("crypto");

/** V8 keeps nothing between calls, so the data is held here until `digest`. */
class Hash {
  readonly #compute: (bytes: Uint8Array) => Uint8Array;
  #parts: Uint8Array[] | undefined;

  constructor(compute: (bytes: Uint8Array) => Uint8Array, parts: Uint8Array[] = []) {
    // An unknown algorithm fails now, as it does in Node.
    compute(new Uint8Array());
    this.#compute = compute;
    this.#parts = parts;
  }

  update(data: Data, encoding?: string): this {
    this.#unfinished().push(toBuffer(data, encoding));
    return this;
  }

  copy(): Hash {
    return new Hash(this.#compute, [...this.#unfinished()]);
  }

  digest(encoding = "buffer"): Buffer | string {
    const digest = from(this.#compute(joinBytes(this.#unfinished())));
    this.#parts = undefined;
    return encoding === "buffer" ? digest : digest.toString(encoding);
  }

  #unfinished(): Uint8Array[] {
    if (this.#parts) return this.#parts;
    throw Object.assign(new Error("Digest already called"), { code: "ERR_CRYPTO_HASH_FINALIZED" });
  }
}

// As in Node, `digest` still works after the stream has ended.
makeTransform(Hash, { transform: (hash, chunk) => void hash.update(chunk), flush: (hash) => hash.copy().digest() });

function createCipher(encrypts: boolean, args: unknown[]): object {
  return new (load<{ Cipher: typeof Cipher }>("modules/cipher.ts").Cipher)(encrypts, args);
}

function toBuffer(data: Data, encoding?: string): Buffer {
  return from(typeof data === "string" ? data : bytesOf(data), encoding);
}

function createHash(algorithm: string, options?: { outputLength?: number }): Hash {
  return new Hash((bytes) => callPlatform("hash", bytes, algorithm, options?.outputLength));
}

function createHmac(algorithm: string, key: Data): Hash {
  const hexKey = toBuffer(key).toString("hex");
  return new Hash((bytes) => callPlatform("hmac", bytes, algorithm, hexKey));
}

function randomBytes(size: number): Buffer {
  if (typeof size !== "number" || !(size >= 0)) throw new RangeError(`The size must be 0 or more, not ${size}.`);
  return from(callPlatform("randomBytes", size));
}

function randomFillSync<Target extends ArrayBuffer | ArrayBufferView>(
  target: Target,
  offset = 0,
  size?: number,
): Target {
  const bytes = bytesOf(target);
  const unit: number = Object(target).BYTES_PER_ELEMENT ?? 1;

  bytes.set(randomBytes(size === undefined ? bytes.length - unit * offset : unit * size), unit * offset);
  return target;
}

function randomInt(first: number, second?: number): number {
  const [min, max] = second === undefined ? [0, first] : [first, second];
  const range = max - min;
  if (!Number.isSafeInteger(min) || !Number.isSafeInteger(max) || range <= 0 || range >= RANDOM_INT_RANGE) {
    throw new RangeError("randomInt takes integers, with max above min by less than 2^48.");
  }

  // A draw from the last, incomplete multiple of the range would favour the low numbers.
  while (true) {
    const drawn = randomBytes(RANDOM_INT_BYTES).reduce((sum, byte) => sum * 256 + byte, 0);
    if (drawn < RANDOM_INT_RANGE - RANDOM_INT_RANGE % range) return min + drawn % range;
  }
}

/** The same function, which passes its result to a callback if its last argument is one. */
function withCallback(compute: (...args: never[]) => unknown): (...args: unknown[]) => unknown {
  return (...args) => {
    const callback = typeof args.at(-1) === "function" ? args.pop() as () => void : undefined;
    const result = compute(...args as never[]);
    return callback ? process.nextTick(callback, null, result) : result;
  };
}

const pbkdf2Sync = (...args: unknown[]) => from(node.pbkdf2Sync(...args));
const scryptSync = (...args: unknown[]) => from(node.scryptSync(...args));

export const exports = {
  ...crypto,
  webcrypto: crypto,
  createHash,
  createHmac,
  createCipheriv: (...args: unknown[]) => createCipher(true, args),
  createDecipheriv: (...args: unknown[]) => createCipher(false, args),
  hash: (algorithm: string, data: Data, encoding = "hex") => createHash(algorithm).update(data).digest(encoding),
  getHashes: node.getHashes,
  timingSafeEqual: node.timingSafeEqual,
  pbkdf2Sync,
  scryptSync,
  pbkdf2: withCallback(pbkdf2Sync),
  scrypt: withCallback(scryptSync),
  randomFillSync,
  randomBytes: withCallback(randomBytes),
  randomInt: withCallback(randomInt),
};
