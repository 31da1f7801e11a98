import { callPlatform } from "../call_platform.ts";
import { DOMException } from "../errors.ts";
import { bytesOf } from "./text_coding.ts";

const MAX_RANDOM_BYTES = 65_536;
const DIGESTS = ["SHA-1", "SHA-256", "SHA-384", "SHA-512"];

export const crypto = {
  subtle: {
    digest: (algorithm: string | { name: string }, data: ArrayBuffer | ArrayBufferView) =>
      Promise.try(() => {
        const name = String(typeof algorithm === "object" ? algorithm.name : algorithm).toUpperCase();
        if (!DIGESTS.includes(name)) throw new DOMException("Unrecognized algorithm name", "NotSupportedError");
        return callPlatform("hash", bytesOf(data), name.replace("SHA-", "sha")).buffer;
      }),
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
