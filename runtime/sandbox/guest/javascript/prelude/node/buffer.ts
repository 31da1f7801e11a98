import { define } from "../built_ins.ts";
import { callPlatform } from "../call_platform.ts";
import { joinBytes } from "../web/text_coding.ts";
import { INSPECT } from "./inspection.ts";

const MAX_BYTES_SHOWN = 50;

/** The part of Node's `Buffer` that turns text into bytes and back. */
export class Buffer extends Uint8Array {
  static alloc(size: number, fill = 0): Buffer {
    return new Buffer(size).fill(fill);
  }

  static concat(parts: Uint8Array[]): Buffer {
    return new Buffer(joinBytes(parts).buffer);
  }

  static byteLength(data: string | ArrayBufferView, encoding?: string): number {
    return (typeof data === "string" ? from(data, encoding) : data).byteLength;
  }

  static isBuffer(value: unknown): boolean {
    return value instanceof Buffer;
  }

  equals(other: Uint8Array): boolean {
    return this.length === other.length && this.every((byte, at) => byte === other[at]);
  }

  override toString(encoding = "utf8", start?: number, end?: number): string {
    return callPlatform("fromBuffer", this.subarray(start, end), encoding);
  }

  toJSON(): object {
    return { type: "Buffer", data: Array.from(this) };
  }

  [INSPECT](): string {
    const shown = this.toString("hex", 0, MAX_BYTES_SHOWN).replace(/..(?!$)/g, "$& ");
    const more = this.length - MAX_BYTES_SHOWN;
    return more > 0 ? `<Buffer ${shown} ... ${more} more byte${more > 1 ? "s" : ""}>` : `<Buffer ${shown}>`;
  }
}

// Node's versions of these two differ from the typed array methods of the same names.
define(Buffer, { from });
define(Buffer.prototype, { slice: Uint8Array.prototype.subarray });

function from(data: unknown, encoding = "utf8"): Buffer {
  if (typeof data === "string") return new Buffer(callPlatform("toBuffer", data, encoding).buffer as ArrayBuffer);
  if (typeof data === "object" && data !== null) return new Buffer(data as ArrayBuffer);
  throw new TypeError(`Buffer.from takes a string, an array or bytes, not ${data}.`);
}
