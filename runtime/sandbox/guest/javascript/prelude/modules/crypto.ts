/** Hashes come from Node's module in V8. Random values come from the run's seed, so a replay sees the same ones. */

import { callPlatform } from "../call_platform.ts";
import { load } from "../natives.ts";
import { type Buffer, from } from "../node/buffer.ts";
import { process } from "../node/process.ts";
import { crypto } from "../web/crypto.ts";
import { bytesOf } from "../web/text_coding.ts";
import { fromNode } from "./call_node.ts";
import type { Cipher } from "./cipher.ts";
import { type Data, Hash, toBuffer } from "./hash.ts";

const RANDOM_INT_BYTES = 6;
const RANDOM_INT_RANGE = 2 ** (8 * RANDOM_INT_BYTES);

const node = fromNode("crypto");

function createCipher(encrypts: boolean, args: unknown[]): object {
  return new (load<{ Cipher: typeof Cipher }>("modules/cipher.ts").Cipher)(encrypts, args);
}

function createHash(algorithm: string, options?: { outputLength?: number }): Hash {
  return new Hash({ algorithm, outputLength: options?.outputLength });
}

function createHmac(algorithm: string, key: Data): Hash {
  return new Hash({ algorithm, hexKey: toBuffer(key).toString("hex") });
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
