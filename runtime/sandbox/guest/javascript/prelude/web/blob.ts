import { callPlatform } from "../call_platform.ts";
import { load } from "../natives.ts";
import { INSPECT, showAs } from "../node/inspection.ts";
import type * as Streams from "./streams.ts";
import { bytesOf, joinBytes, TextEncoder } from "./text_coding.ts";

interface Options {
  type?: unknown;
  lastModified?: number;
}

const contents = new WeakMap<object, Uint8Array>();

export class Blob {
  readonly #type: string;

  constructor(parts: Iterable<unknown> = [], { type = "" }: Options = {}) {
    if (typeof parts !== "object") throw new TypeError('The "sources" argument must be a sequence, such as an array.');

    contents.set(this, joinBytes(Array.from(parts, bytesOfPart)));
    this.#type = /^[ -~]*$/.test(String(type)) ? String(type).toLowerCase() : "";
  }

  get size(): number {
    return contentOf(this).length;
  }

  get type(): string {
    return this.#type;
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([contentOf(this).subarray(start, end)], { type });
  }

  text(): Promise<string> {
    return Promise.resolve(callPlatform("decodeText", contentOf(this), "utf-8", {}));
  }

  bytes(): Promise<Uint8Array> {
    return Promise.resolve(contentOf(this).slice());
  }

  arrayBuffer(): Promise<ArrayBufferLike> {
    return Promise.resolve(contentOf(this).slice().buffer);
  }

  stream(): ReadableStream<unknown> {
    return load<typeof Streams>("web/streams.ts").streamOf(contentOf(this));
  }

  get [Symbol.toStringTag](): string {
    return "Blob";
  }

  [INSPECT](): object {
    return showAs("Blob", { size: this.size, type: this.type });
  }
}

export class File extends Blob {
  readonly #name: string;
  readonly #lastModified: number;

  constructor(parts: Iterable<unknown>, name: unknown, options: Options = {}) {
    if (name === undefined) throw new TypeError('The "fileBits" and "fileName" arguments must be specified');

    super(parts, options);
    this.#name = String(name);
    this.#lastModified = Number(options.lastModified ?? Date.now());
  }

  get name(): string {
    return this.#name;
  }

  get lastModified(): number {
    return this.#lastModified;
  }

  override get [Symbol.toStringTag](): string {
    return "File";
  }

  override [INSPECT](): object {
    const { size, type, name, lastModified } = this;
    return showAs("File", { size, type, name, lastModified });
  }
}

/** A blob's own bytes, which must not be changed. */
export function contentOf(blob: unknown): Uint8Array {
  const content = contents.get(blob as object);
  if (content) return content;
  throw new TypeError("This blob comes from a package. Use the global Blob or File, or pass its bytes.");
}

export function isBlobLike(value: unknown): value is Blob {
  return ["Blob", "File"].includes(Object(value)[Symbol.toStringTag]);
}

function bytesOfPart(part: unknown): Uint8Array {
  if (part instanceof ArrayBuffer || ArrayBuffer.isView(part)) return bytesOf(part);
  return isBlobLike(part) ? contentOf(part) : new TextEncoder().encode(String(part));
}
