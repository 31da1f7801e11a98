import { startCall } from "../bridge.ts";
import { callPlatform } from "../call_platform.ts";
import type { ToolError } from "../errors.ts";
import { INSPECT, showAs } from "../node/inspection.ts";
import type { AbortSignal } from "./events.ts";
import { bytesOf, TextEncoder } from "./text_coding.ts";
import { URL, URLSearchParams } from "./url.ts";

export type HeadersInit = Iterable<readonly string[]> | Record<string, unknown>;

export class Headers {
  readonly #values = new Map<string, string[]>();

  constructor(init: HeadersInit = []) {
    for (const [name, value] of Symbol.iterator in init ? init : Object.entries(init)) this.append(name!, value);
  }

  append(name: string, value: unknown): void {
    const key = keyOf(name);
    this.#values.set(key, [...this.#values.get(key) ?? [], String(value).trim()]);
  }

  set(name: string, value: unknown): void {
    this.delete(name);
    this.append(name, value);
  }

  delete(name: string): void {
    this.#values.delete(keyOf(name));
  }

  get(name: string): string | null {
    return this.#values.get(keyOf(name))?.join(", ") ?? null;
  }

  getSetCookie(): string[] {
    return [...this.#values.get("set-cookie") ?? []];
  }

  has(name: string): boolean {
    return this.#values.has(keyOf(name));
  }

  *entries(): Generator<[string, string]> {
    for (const name of Array.from(this.#values.keys()).sort()) {
      for (const value of name === "set-cookie" ? this.getSetCookie() : [this.get(name)!]) yield [name, value];
    }
  }

  *keys(): Generator<string> {
    for (const [name] of this) yield name;
  }

  *values(): Generator<string> {
    for (const [, value] of this) yield value;
  }

  forEach(visit: (value: string, name: string, headers: Headers) => void): void {
    for (const [name, value] of this) visit(value, name, this);
  }

  [Symbol.iterator](): Generator<[string, string]> {
    return this.entries();
  }

  [INSPECT](): object {
    return showAs("Headers", Object.fromEntries(this));
  }
}

function keyOf(name: string): string {
  return String(name).toLowerCase();
}

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: HeadersInit;
}

/** The body has already arrived in full, so it is not a stream and can be read more than once. */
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
      typeof body === "string" ? body.replace(/^\uFEFF/, "") : callPlatform("decodeText", body, "utf-8", {}),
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

const REDIRECTS = [301, 302, 303, 307, 308];

interface RequestInit {
  method?: string;
  headers?: HeadersInit;
  body?: unknown;
  redirect?: "follow" | "manual" | "error";
  signal?: AbortSignal | null;
}

interface Answer {
  status: number;
  status_text: string;
  url: string;
  headers: Record<string, string>;
  set_cookie?: string[];
  body: string;
  encoding: "text" | "base64";
}

/** Implements `fetch` as one call to the `http_request` tool. */
export async function fetch(target: unknown, init?: unknown): Promise<Response> {
  const { method = "GET", headers: given, body, redirect = "follow", signal } = (init ?? {}) as RequestInit;
  signal?.throwIfAborted();

  const url = String(target);
  const headers = new Headers(given);
  const content = contentOf(body, headers);
  const request = { url, method, headers: Object.fromEntries(headers), ...content };

  const call = startCall("http_request", { ...request, follow_redirects: redirect === "follow", raw: true });
  const onAbort = () => call.abandon(signal?.reason);
  signal?.addEventListener("abort", onAbort);

  try {
    const answer = await call.promise as Answer;
    if (redirect === "error" && REDIRECTS.includes(answer.status)) throw new Error("The answer is a redirect.");
    return responseOf(answer, url);
  } catch (cause) {
    signal?.throwIfAborted();
    const { message, code } = cause as ToolError;
    throw Object.assign(new TypeError(`fetch failed: ${message}`, { cause }), { code });
  } finally {
    signal?.removeEventListener("abort", onAbort);
  }
}

function contentOf(body: unknown, headers: Headers): { body?: string; body_base64?: string } {
  if (body === undefined || body === null) return {};
  if (body instanceof ArrayBuffer || ArrayBuffer.isView(body)) {
    return { body_base64: callPlatform("fromBuffer", bytesOf(body), "base64") };
  }

  const type = body instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain";
  if (!headers.has("content-type")) headers.set("content-type", `${type};charset=UTF-8`);
  return { body: String(body) };
}

function responseOf(answer: Answer, asked: string): Response {
  const { status, status_text: statusText, url, set_cookie = [], body, encoding } = answer;
  const headers = [...Object.entries(answer.headers), ...set_cookie.map((cookie) => ["set-cookie", cookie])];

  const content = encoding === "base64" ? callPlatform("toBuffer", body, "base64") : body;
  const response = new Response(content, { status, statusText, headers });
  return Object.assign(response, { url, redirected: url !== String(new URL(asked)) });
}
