import { INSPECT, showAs } from "../node/inspection.ts";
import { Headers, type HeadersInit } from "./headers.ts";
import { bytesOf, TextEncoder } from "./text_coding.ts";
import { ask } from "../ask.ts";

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: HeadersInit;
}

/** Its body has all arrived, so it is no stream, and can be read more than once. */
export class Response {
  readonly status: number;
  readonly statusText: string;
  readonly headers: Headers;
  url = "";
  redirected = false;
  readonly #body: string | Uint8Array;

  constructor(body?: string | ArrayBuffer | ArrayBufferView | null, init: ResponseInit = {}) {
    this.status = init.status ?? 200;
    this.statusText = init.statusText ?? "";
    this.headers = new Headers(init.headers);
    this.#body = typeof body === "object" && body !== null ? bytesOf(body) : body ?? "";
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  text(): Promise<string> {
    const body = this.#body;
    return Promise.resolve(
      typeof body === "string" ? body.replace(/^\uFEFF/, "") : ask("decodeText", body, "utf-8", {}),
    );
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }

  bytes(): Promise<Uint8Array> {
    const body = this.#body;
    return Promise.resolve(typeof body === "string" ? new TextEncoder().encode(body) : new Uint8Array(body));
  }

  async arrayBuffer(): Promise<ArrayBufferLike> {
    return (await this.bytes()).buffer;
  }

  clone(): Response {
    return Object.assign(new Response(this.#body, this), { url: this.url, redirected: this.redirected });
  }

  [INSPECT](): object {
    const { status, statusText, ok, url, redirected, headers } = this;
    return showAs("Response", { status, statusText, ok, url, redirected, headers });
  }
}
