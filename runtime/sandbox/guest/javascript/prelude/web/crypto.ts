import { callPlatform } from "../call_platform.ts";
import { DOMException } from "../errors.ts";
import { load } from "../natives.ts";
import { bytesOf } from "./text_coding.ts";

const MAX_RANDOM_BYTES = 65_536;
const DIGESTS = ["SHA-1", "SHA-256", "SHA-384", "SHA-512"];

/** These are in `subtle_keys.ts`, which is compiled when one is first called. */
const WITH_KEYS = "decrypt deriveBits deriveKey encrypt exportKey generateKey importKey sign verify".split(" ");

export type Algorithm = string | { name: string };
export type Bytes = ArrayBuffer | ArrayBufferView;

export function nameOf(algorithm: Algorithm): string {
  return String(typeof algorithm === "object" ? algorithm.name : algorithm).toUpperCase();
}

export function hashNameOf(algorithm: Algorithm): string {
  if (DIGESTS.includes(nameOf(algorithm))) return nameOf(algorithm);
  throw new DOMException("Unrecognized algorithm name", "NotSupportedError");
}

function withKey(name: string): (...args: unknown[]) => Promise<unknown> {
  return (...args) =>
    Promise.try(load<Record<string, (...args: unknown[]) => unknown>>("web/subtle_keys.ts")[name]!, ...args);
}

export const crypto = {
  subtle: {
    ...Object.fromEntries(WITH_KEYS.map((name) => [name, withKey(name)])),
    digest: (algorithm: Algorithm, data: Bytes) =>
      Promise.try(() =>
        callPlatform("hash", bytesOf(data), { algorithm: hashNameOf(algorithm).replace("SHA-", "sha") }).buffer
      ),
  },

  getRandomValues<View extends ArrayBufferView>(view: View): View {
    const bytes = bytesOf(view);
    if (bytes.length > MAX_RANDOM_BYTES) {
      throw new DOMException("The requested length exceeds 65,536 bytes", "QuotaExceededError");
    }

    bytes.set(callPlatform("randomBytes", bytes.length));
    return view;
  },

  randomUUID(): string {
    const bytes = callPlatform("randomBytes", 16);
    bytes[6] = bytes[6]! & 0x0f | 0x40;
    bytes[8] = bytes[8]! & 0x3f | 0x80;

    const digits = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    return digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },
};
