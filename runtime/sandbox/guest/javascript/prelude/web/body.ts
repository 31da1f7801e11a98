/** The body of a `Request` or a `Response`. Blobs, forms and streams are compiled only when a script uses one. */

import { callPlatform } from "../call_platform.ts";
import { load } from "../natives.ts";
import type * as Blobs from "./blob.ts";
import type * as Forms from "./form_data.ts";
import { Headers, type HeadersInit } from "./headers.ts";
import type * as Streams from "./streams.ts";
import { bytesOf, joinBytes, TextEncoder } from "./text_coding.ts";
import { URLSearchParams } from "./url.ts";

/** Content that has arrived in full can be read more than once. */
type Content = string | Uint8Array | ReadableStream<unknown> | null;

export const blobs = (): typeof Blobs => load("web/blob.ts");
export const streams = (): typeof Streams => load("web/streams.ts");
export const forms = (): typeof Forms => load("web/form_data.ts");

/** The method that gives a body's content: at once, unless it is a stream. */
export const READ = Symbol("read");

export class Body {
  readonly headers: Headers;
  #content: Content;
  #stream?: ReadableStream<unknown>;
  #isUsed = false;

  /** If `given` is another `Body`, both can be read afterwards. */
  constructor(given: unknown, headers: HeadersInit | undefined) {
    const { content, type } = given instanceof Body ? { content: given.#share(), type: "" } : extract(given);

    this.#content = content;
    this.headers = new Headers(headers);
    if (type && !this.headers.has("content-type")) this.headers.set("content-type", type);
  }

  get body(): ReadableStream<unknown> | null {
    const content = this.#content;
    if (content === null || isStream(content)) return content;
    return this.#stream ??= streams().streamOf(toBytes(content));
  }

  get bodyUsed(): boolean {
    const stream = isStream(this.#content) ? this.#content : this.#stream;
    return this.#isUsed || stream !== undefined && streams().isDisturbed(stream);
  }

  async text(): Promise<string> {
    const content = await this[READ]() ?? "";
    return typeof content === "string"
      ? content.replace(/^\uFEFF/, "")
      : callPlatform("decodeText", content, "utf-8", {});
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }

  async bytes(): Promise<Uint8Array> {
    return new Uint8Array(toBytes(await this[READ]() ?? ""));
  }

  async arrayBuffer(): Promise<ArrayBufferLike> {
    return (await this.bytes()).buffer;
  }

  async blob(): Promise<Blobs.Blob> {
    const type = this.headers.get("content-type")?.replace(/;\s+/g, ";");
    return new (blobs().Blob)([await this[READ]() ?? ""], { type });
  }

  async formData(): Promise<Forms.FormData> {
    return forms().decodeForm(await this.bytes(), this.headers.get("content-type") ?? "");
  }

  [READ](): string | Uint8Array | null | Promise<Uint8Array> {
    const content = this.#content;
    if (isStream(content)) this.#checkUnused();

    this.#isUsed = content !== null;
    return isStream(content) ? Array.fromAsync(content, toBytes).then(joinBytes) : content;
  }

  #share(): Content {
    if (!isStream(this.#content)) return this.#content;

    this.#checkUnused();
    const [kept, shared] = this.#content.tee();
    this.#content = kept;
    return shared;
  }

  #checkUnused(): void {
    if (this.bodyUsed) throw new TypeError("Body is unusable: Body has already been read");
  }
}

function isStream(content: Content): content is ReadableStream<unknown> {
  return content !== null && typeof content !== "string" && !(content instanceof Uint8Array);
}

function toBytes(chunk: unknown): Uint8Array {
  return typeof chunk === "string" ? new TextEncoder().encode(chunk) : bytesOf(chunk as Uint8Array);
}

/** `type` is the content type that the value implies. */
function extract(given: unknown): { content: Content; type?: string } {
  if (given === undefined || given === null) return { content: null };
  if (given instanceof ArrayBuffer || ArrayBuffer.isView(given)) return { content: bytesOf(given).slice() };
  if (given instanceof URLSearchParams) {
    return { content: String(given), type: "application/x-www-form-urlencoded;charset=UTF-8" };
  }

  const tag = Object(given)[Symbol.toStringTag];
  if (tag === "FormData") return forms().encodeForm(given as Forms.FormData);
  if (tag === "Blob" || tag === "File") return { content: blobs().contentOf(given), type: (given as Blobs.Blob).type };

  if (!(Symbol.asyncIterator in Object(given))) return { content: String(given), type: "text/plain;charset=UTF-8" };
  const { ReadableStream } = streams();
  return { content: given instanceof ReadableStream ? given : ReadableStream.from(given as AsyncIterable<unknown>) };
}
