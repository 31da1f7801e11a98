import { callPlatform } from "../call_platform.ts";

export class TextEncoder {
  get encoding(): string {
    return "utf-8";
  }

  encode(text: unknown = ""): Uint8Array {
    return callPlatform("encodeText", String(text));
  }

  encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
    const start = this.encode(text).subarray(0, target.length);
    const fitting = start.subarray(0, wholeCharacters(start));

    target.set(fitting);
    return { read: callPlatform("decodeText", fitting, "utf-8", { ignoreBOM: true }).length, written: fitting.length };
  }
}

export class TextDecoder {
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  #held = new Uint8Array();
  #isMidStream = false;

  constructor(label = "utf-8", options: TextDecoderOptions = {}) {
    this.encoding = callPlatform("encodingOf", String(label));
    this.fatal = Boolean(options.fatal);
    this.ignoreBOM = Boolean(options.ignoreBOM);
  }

  /** V8 keeps nothing between calls, so a stream in any encoding but UTF-8 is held here until its end. */
  decode(input: ArrayBuffer | ArrayBufferView = new Uint8Array(), { stream = false } = {}): string {
    const bytes = joinBytes([this.#held, bytesOf(input)]);
    const options = { fatal: this.fatal, ignoreBOM: this.ignoreBOM || this.#isMidStream };

    let end = bytes.length;
    if (stream) end = this.encoding === "utf-8" ? wholeCharacters(bytes) : 0;

    this.#held = bytes.slice(end);
    this.#isMidStream = stream && (this.#isMidStream || end > 0);
    return callPlatform("decodeText", bytes.subarray(0, end), this.encoding, options);
  }
}

export const atob = (text: unknown): string => callPlatform("atob", String(text));
export const btoa = (text: unknown): string => callPlatform("btoa", String(text));

/** A view of the same memory. */
export function bytesOf(data: ArrayBuffer | ArrayBufferView): Uint8Array {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  throw new TypeError(`Expected an ArrayBuffer or a typed array, not a value of type ${typeof data}.`);
}

export function joinBytes(parts: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const joined = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));

  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return joined;
}

/** The length of some UTF-8, without a final character that is incomplete. */
function wholeCharacters(bytes: Uint8Array): number {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const leadingOnes = Math.clz32(~(bytes.at(-back)! << 24));
    if (leadingOnes !== 1) return leadingOnes > back ? bytes.length - back : bytes.length;
  }
  return bytes.length;
}
