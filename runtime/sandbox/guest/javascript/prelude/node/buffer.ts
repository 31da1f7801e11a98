import { define } from "../built_ins.ts";
import { callPlatform } from "../call_platform.ts";
import { joinBytes } from "../web/text_coding.ts";
import { numberMethods } from "./buffer_numbers.ts";
import { INSPECT } from "./inspection.ts";

type Content = string | number | Uint8Array;
/** Node's methods take an encoding in place of any of their optional numbers. */
type Position = number | string | undefined;

const MAX_BYTES_SHOWN = 50;

const ENCODING = /^(utf-?8|utf-?16le|ucs-?2|latin1|binary|ascii|hex|base64(url)?)$/i;

/** Node's `Buffer`. `buffer_numbers.ts` adds the methods that read and write numbers. */
export class Buffer extends Uint8Array {
  /** Only older packages pass it a string. */
  constructor(content: string | number | ArrayLike<number> | ArrayBuffer, offset?: number | string, length?: number) {
    super((typeof content === "string" ? from(content, offset) : content) as ArrayBuffer, offset as number, length);
  }

  static alloc(size: number, fill: Content = 0, encoding?: string): Buffer {
    return new Buffer(size).fill(fill, 0, size, encoding);
  }

  static allocUnsafe(size: number): Buffer {
    return new Buffer(size);
  }

  static allocUnsafeSlow(size: number): Buffer {
    return new Buffer(size);
  }

  static concat(parts: Uint8Array[], length?: number): Buffer {
    const joined = new Buffer(joinBytes(parts).buffer);
    if (length === undefined) return joined;

    const resized = new Buffer(length);
    joined.copy(resized);
    return resized;
  }

  static compare(a: Uint8Array, b: Uint8Array): number {
    const at = a.findIndex((byte, at) => byte !== b[at]);
    return Math.sign(at < 0 || at >= b.length ? a.length - b.length : a[at]! - b[at]!);
  }

  static isEncoding(name: unknown): boolean {
    return typeof name === "string" && ENCODING.test(name);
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

  compare(other: Uint8Array, otherStart?: number, otherEnd?: number, start?: number, end?: number): number {
    return Buffer.compare(this.subarray(start, end), other.subarray(otherStart, otherEnd));
  }

  copy(target: Uint8Array, at = 0, start = 0, end = this.length): number {
    const bytes = this.subarray(start, end).subarray(0, Math.max(target.length - at, 0));
    if (bytes.length > 0) target.set(bytes, at);
    return bytes.length;
  }

  write(text: string, ...rest: Position[]): number {
    const { numbers: [at = 0, length = Infinity], encoding = "utf8" } = positionsOf(rest);
    const bytes = from(text, encoding);

    // Part of a character is not written.
    let end = Math.min(length, this.length - at, bytes.length);
    while (/^utf-?8$/i.test(encoding) && end > 0 && bytes[end]! >> 6 === 0b10) end--;
    if (/^(utf-?16le|ucs-?2)$/i.test(encoding)) end -= end % 2;
    return bytes.copy(this, at, 0, end);
  }

  override fill(content: Content, ...rest: Position[]): this {
    const { numbers: [start = 0, end = this.length], encoding } = positionsOf(rest);
    if (typeof content === "number") return super.fill(content, start, end);

    const pattern = from(content, encoding);
    for (let at = start; at < end; at++) this[at] = pattern[(at - start) % pattern.length]!;
    return this;
  }

  override indexOf(content: Content, ...rest: Position[]): number {
    return search(this, "indexOf", content, rest);
  }

  override lastIndexOf(content: Content, ...rest: Position[]): number {
    return search(this, "lastIndexOf", content, rest);
  }

  override includes(content: Content, ...rest: Position[]): boolean {
    return this.indexOf(content, ...rest) >= 0;
  }

  override toString(encoding = "utf8", start?: number, end?: number): string {
    return callPlatform("fromBuffer", this.subarray(start, end), encoding);
  }

  swap16(): this {
    return swap(this, 2);
  }

  swap32(): this {
    return swap(this, 4);
  }

  swap64(): this {
    return swap(this, 8);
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
define(Buffer.prototype, { slice: Uint8Array.prototype.subarray, ...numberMethods });

// Some packages copy the static methods with `for … in`.
for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(Buffer))) {
  if (typeof value === "function") Object.defineProperty(Buffer, name, { enumerable: true });
}

/** `Buffer.from`. After an `ArrayBuffer` come an offset and a length. */
export function from(data: unknown, encoding?: string | number, length?: number): Buffer {
  if (typeof data === "string") {
    return new Buffer(
      callPlatform("toBuffer", data, typeof encoding === "string" ? encoding : "utf8").buffer as ArrayBuffer,
    );
  }
  if (data instanceof ArrayBuffer) return new Buffer(data, Number(encoding) || 0, length);

  const bytes = Object(data).type === "Buffer" ? Object(data).data : data;
  if (typeof bytes?.length === "number") return new Buffer(bytes);
  throw new TypeError(`Buffer.from takes a string, an array or bytes, not ${data}.`);
}

function swap<Bytes extends Uint8Array>(bytes: Bytes, size: number): Bytes {
  if (bytes.length % size !== 0) throw new RangeError(`Buffer size must be a multiple of ${8 * size}-bits`);

  for (let at = 0; at < bytes.length; at += size) bytes.subarray(at, at + size).reverse();
  return bytes;
}

function positionsOf(args: Position[]): { numbers: (number | undefined)[]; encoding?: string } {
  return {
    numbers: args.filter((arg) => typeof arg !== "string"),
    encoding: args.find((arg) => typeof arg === "string"),
  };
}

function search(buffer: Buffer, method: "indexOf" | "lastIndexOf", content: Content, rest: Position[]): number {
  const { numbers: [start = method === "indexOf" ? 0 : buffer.length], encoding } = positionsOf(rest);
  const wanted = from(typeof content === "number" ? [content] : content, encoding);
  const matchesAt = (at: number) => wanted.every((byte, offset) => byte === buffer[at + offset]);
  if (wanted.length === 0) return Math.min(start < 0 ? Math.max(buffer.length + start, 0) : start, buffer.length);

  const findFirstByte = (at: number) => Uint8Array.prototype[method].call(buffer, wanted[0]!, at);
  let at = findFirstByte(start);
  while (at >= 0 && !matchesAt(at)) {
    at += method === "indexOf" ? 1 : -1;
    if (at >= 0) at = findFirstByte(at);
  }
  return at;
}
