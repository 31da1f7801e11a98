import { firstWordEnd, lastWordStart } from "./text.ts";

/** The share of the cap that goes to the start of the text. The rest keeps its end, where errors are. */
const HEAD_SHARE = 0.4;

/** Collects a stream of UTF-8 in bounded memory, keeping its head and its tail. */
export class CappedOutput {
  readonly #headLimit: number;
  readonly #tailLimit: number;
  readonly #head = new GrowingBytes();
  readonly #tail = new GrowingBytes();
  #total = 0;

  constructor(maxBytes: number) {
    this.#headLimit = Math.floor(maxBytes * HEAD_SHARE);
    this.#tailLimit = maxBytes - this.#headLimit;
  }

  get truncated(): boolean {
    return this.#total > this.#headLimit + this.#tailLimit;
  }

  write(bytes: Uint8Array): void {
    this.#total += bytes.length;

    const room = this.#headLimit - this.#head.length;
    if (room > 0) this.#head.append(bytes.subarray(0, room));
    if (bytes.length <= room) return;

    this.#tail.append(bytes.subarray(Math.max(room, bytes.length - this.#tailLimit)));
    if (this.#tail.length > 2 * this.#tailLimit) this.#tail.keepLast(this.#tailLimit);
  }

  /** Everything written, or `undefined` if the cap was exceeded. */
  bytes(): Uint8Array | undefined {
    if (this.truncated) return undefined;

    const bytes = new Uint8Array(this.#total);
    bytes.set(this.#head.bytes);
    bytes.set(this.#tail.bytes, this.#head.length);
    return bytes;
  }

  /** Everything written. If the cap was exceeded, the head, a notice and the tail, which together fit in the cap. */
  text(): string {
    if (this.#total === 0) return "";

    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    const head = decoder.decode(this.#head.bytes, { stream: true });
    if (!this.truncated) return head + decoder.decode(this.#tail.bytes);

    const tailBytes = lastCharacters(this.#tail.bytes, this.#tailLimit - notice(this.#total).length);
    const tail = new TextDecoder("utf-8", { ignoreBOM: true }).decode(tailBytes);
    const ends = [head.slice(0, lastWordStart(head) || head.length), tail.slice(firstWordEnd(tail))];

    return ends.join(notice(this.#total - new TextEncoder().encode(ends.join("")).length));
  }
}

function notice(dropped: number): string {
  return `\n[output truncated: ${dropped} bytes dropped]\n`;
}

/** The last `limit` bytes or fewer, starting at a character boundary. */
function lastCharacters(bytes: Uint8Array, limit: number): Uint8Array {
  let start = Math.max(0, bytes.length - limit);
  while (((bytes[start] ?? 0) & 0b1100_0000) === 0b1000_0000) start++;
  return bytes.subarray(start);
}

class GrowingBytes {
  #buffer = new Uint8Array(0);
  length = 0;

  get bytes(): Uint8Array {
    return this.#buffer.subarray(0, this.length);
  }

  append(bytes: Uint8Array): void {
    if (this.length + bytes.length > this.#buffer.length) {
      const larger = new Uint8Array(2 * this.length + bytes.length);
      larger.set(this.bytes);
      this.#buffer = larger;
    }
    this.#buffer.set(bytes, this.length);
    this.length += bytes.length;
  }

  keepLast(count: number): void {
    this.#buffer.copyWithin(0, this.length - count, this.length);
    this.length = count;
  }
}
