/** The functions of `crypto.subtle` that take a key. They support secret keys: HMAC, AES and PBKDF2. */

import { DOMException } from "../errors.ts";
import { Cipher } from "../modules/cipher.ts";
import { exports as node } from "../modules/crypto.ts";
import { Buffer, from } from "../node/buffer.ts";
import { hintFor } from "../node/unsupported.ts";
import { type Algorithm, type Bytes, hashNameOf, nameOf } from "./crypto.ts";
import { bytesOf } from "./text_coding.ts";

interface Parameters {
  name: string;
  hash: Algorithm;
  length?: number;
  iv: Bytes;
  additionalData?: Bytes;
  tagLength?: number;
  salt: Bytes;
  iterations: number;
}

type Given = string | Parameters;

const ALGORITHMS = ["HMAC", "AES-GCM", "AES-CBC", "PBKDF2"];

const secrets = new WeakMap<CryptoKey, Buffer>();

class CryptoKey {
  readonly type = "secret";
  readonly extractable: boolean;
  readonly algorithm: { name: string; length?: number; hash?: { name: string } };
  readonly usages: string[];

  constructor(secret: Buffer, given: Given, extractable: boolean, usages: string[]) {
    const name = supportedName(given);
    const length = 8 * secret.length;
    if (name.startsWith("AES") && ![128, 192, 256].includes(length)) {
      throw new DOMException("Invalid key length", "DataError");
    }

    const hash = name === "HMAC" && { hash: { name: hashNameOf((given as Parameters).hash) } };
    this.extractable = extractable;
    this.algorithm = name === "PBKDF2" ? { name } : { name, ...hash, length };
    this.usages = [...usages];
    secrets.set(this, secret);
  }

  get [Symbol.toStringTag](): string {
    return "CryptoKey";
  }
}

export function importKey(
  format: string,
  bytes: Bytes,
  given: Given,
  extractable: boolean,
  usages: string[],
): CryptoKey {
  checkFormat(format);
  return new CryptoKey(from(bytesOf(bytes)), given, extractable, usages);
}

export function exportKey(format: string, key: CryptoKey): ArrayBufferLike {
  checkFormat(format);
  if (!key.extractable) throw new DOMException("key is not extractable", "InvalidAccessError");
  return from(secrets.get(key)).buffer;
}

export function generateKey(given: Parameters, extractable: boolean, usages: string[]): CryptoKey {
  return new CryptoKey(node.randomBytes(keyBits(given) / 8) as Buffer, given, extractable, usages);
}

export function deriveBits(given: Parameters, key: CryptoKey, bits: number): ArrayBufferLike {
  return derive(given, secretOf(key, given, "deriveBits"), bits).buffer;
}

export function deriveKey(
  given: Parameters,
  key: CryptoKey,
  wanted: Parameters,
  ...rest: [boolean, string[]]
): CryptoKey {
  return new CryptoKey(derive(given, secretOf(key, given, "deriveKey"), keyBits(wanted)), wanted, ...rest);
}

export function sign(given: Given, key: CryptoKey, data: Bytes): ArrayBufferLike {
  return hmac(key, secretOf(key, given, "sign"), data).buffer;
}

export function verify(given: Given, key: CryptoKey, signature: Bytes, data: Bytes): boolean {
  return hmac(key, secretOf(key, given, "verify"), data).equals(bytesOf(signature));
}

export function encrypt(given: Parameters, key: CryptoKey, data: Bytes): ArrayBufferLike {
  return useAes(true, given, secretOf(key, given, "encrypt"), bytesOf(data)).buffer;
}

export function decrypt(given: Parameters, key: CryptoKey, data: Bytes): ArrayBufferLike {
  return useAes(false, given, secretOf(key, given, "decrypt"), bytesOf(data)).buffer;
}

function hmac(key: CryptoKey, secret: Buffer, data: Bytes): Buffer {
  return node.createHmac(key.algorithm.hash!.name.replace("SHA-", "sha"), secret).update(data).digest() as Buffer;
}

function derive({ salt, iterations, hash }: Parameters, secret: Buffer, bits: number): Buffer {
  return node.pbkdf2Sync(secret, bytesOf(salt), iterations, bits / 8, hashNameOf(hash).replace("SHA-", "sha"));
}

/** With GCM, the tag follows the encrypted data. */
function useAes(encrypts: boolean, given: Parameters, secret: Buffer, data: Uint8Array): Buffer {
  const mode = nameOf(given).slice("AES-".length).toLowerCase();
  const authTagLength = mode === "gcm" ? (given.tagLength ?? 128) / 8 : undefined;
  const cipher = new Cipher(encrypts, [`aes-${8 * secret.length}-${mode}`, secret, bytesOf(given.iv), {
    authTagLength,
  }]);
  const end = data.length - (encrypts ? 0 : authTagLength ?? 0);

  try {
    if (authTagLength && given.additionalData) cipher.setAAD(bytesOf(given.additionalData));
    if (authTagLength && !encrypts) cipher.setAuthTag(data.subarray(end));

    const parts = [cipher.update(data.subarray(0, end)), cipher.final()] as Buffer[];
    return Buffer.concat(authTagLength && encrypts ? [...parts, cipher.getAuthTag()] : parts);
  } catch {
    throw new DOMException("The operation failed for an operation-specific reason", "OperationError");
  }
}

function secretOf(key: CryptoKey, given: Given, usage: string): Buffer {
  if (key.algorithm.name === supportedName(given) && key.usages.includes(usage)) return secrets.get(key)!;
  throw new DOMException(`Unable to use this key to ${usage}`, "InvalidAccessError");
}

/** By default, an HMAC's key is one block of its hash. */
function keyBits(given: Parameters): number {
  if (supportedName(given) !== "HMAC") return given.length ?? 0;
  return given.length ?? (/384|512/.test(hashNameOf(given.hash)) ? 1024 : 512);
}

function supportedName(given: Given): string {
  if (ALGORITHMS.includes(nameOf(given))) return nameOf(given);
  throw notSupported(`${nameOf(given)} is not supported in a script, which has ${ALGORITHMS.join(", ")}.`);
}

function checkFormat(format: string): void {
  if (format !== "raw") throw notSupported(`A script's keys must be "raw", not "${format}".`);
}

function notSupported(message: string): DOMException {
  return new DOMException(`${message} ${hintFor("crypto")}`, "NotSupportedError");
}
