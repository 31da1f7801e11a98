import { startCall } from "../bridge.ts";
import { callPlatform } from "../call_platform.ts";
import type { ToolError } from "../errors.ts";
import { INSPECT, showAs } from "../node/inspection.ts";
import { Body, READ } from "./body.ts";
import { AbortSignal } from "./events.ts";
import { Headers, type HeadersInit } from "./headers.ts";
import { URL } from "./url.ts";

const REDIRECTS = [301, 302, 303, 307, 308];
const WITHOUT_BODY = [101, 204, 205, 304];

interface RequestInit {
  method?: string;
  headers?: HeadersInit;
  body?: unknown;
  redirect?: "follow" | "manual" | "error";
  signal?: AbortSignal | null;
}

export class Request extends Body {
  readonly url: string;
  readonly method: string;
  readonly redirect: NonNullable<RequestInit["redirect"]>;
  readonly signal: AbortSignal;

  /** A URL that is not valid is kept, for `http_request` to explain. */
  constructor(target: unknown, given?: RequestInit | null) {
    const base = target instanceof Request ? target : undefined;
    const init = given ?? {};

    super(init instanceof Request ? init : init.body ?? base, init.headers ?? base?.headers);
    this.url = base?.url ?? String(URL.parse(target) ?? target);
    this.method = String(init.method ?? base?.method ?? "GET").toUpperCase();
    this.redirect = init.redirect ?? base?.redirect ?? "follow";
    this.signal = init.signal ?? base?.signal ?? new AbortSignal();
  }

  clone(): Request {
    return new Request(this);
  }

  [INSPECT](): object {
    const { method, url, headers, redirect } = this;
    return showAs("Request", { method, url, headers, redirect });
  }
}

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: HeadersInit;
}

export class Response extends Body {
  readonly status: number;
  readonly statusText: string;
  url = "";
  redirected = false;

  constructor(body?: unknown, init: ResponseInit = {}) {
    super(body, init.headers);
    this.status = init.status ?? 200;
    this.statusText = init.statusText ?? "";
  }

  static json(value: unknown, init: ResponseInit = {}): Response {
    const headers = new Headers(init.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(JSON.stringify(value), { ...init, headers });
  }

  static redirect(url: unknown, status = 302): Response {
    return new Response(null, { status, headers: { location: new URL(url) } });
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  clone(): Response {
    return Object.assign(new Response(this, this), { url: this.url, redirected: this.redirected });
  }

  [INSPECT](): object {
    const { status, statusText, ok, url, redirected, headers } = this;
    return showAs("Response", { status, statusText, ok, url, redirected, headers });
  }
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

/** Implements `fetch` as one call to the `http_request` tool. A body that is a stream is read to its end first. */
export async function fetch(target: unknown, init?: unknown): Promise<Response> {
  const request = new Request(target, init as RequestInit);
  const { url, method, headers, redirect, signal } = request;
  const reading = request[READ]();
  const content = reading instanceof Promise ? await reading : reading;
  signal.throwIfAborted();

  const args = { url, method, headers: Object.fromEntries(headers), ...bodyArguments(content) };
  const call = startCall("http_request", { ...args, follow_redirects: redirect === "follow", raw: true });
  const onAbort = () => call.abandon(signal.reason);
  signal.addEventListener("abort", onAbort);

  try {
    const answer = await call.promise as Answer;
    if (redirect === "error" && REDIRECTS.includes(answer.status)) throw new Error("The answer is a redirect.");
    return responseOf(answer, request);
  } catch (cause) {
    signal.throwIfAborted();
    const { message, code } = cause as ToolError;
    throw Object.assign(new TypeError(`fetch failed: ${message}`, { cause }), { code });
  } finally {
    signal.removeEventListener("abort", onAbort);
  }
}

function bodyArguments(content: string | Uint8Array | null): { body?: string; body_base64?: string } {
  if (content === null) return {};
  return typeof content === "string"
    ? { body: content }
    : { body_base64: callPlatform("fromBuffer", content, "base64") };
}

function responseOf(answer: Answer, request: Request): Response {
  const { status, status_text: statusText, set_cookie = [], body, encoding } = answer;
  const headers = [...Object.entries(answer.headers), ...set_cookie.map((cookie) => ["set-cookie", cookie])];
  const content = encoding === "base64" ? callPlatform("toBuffer", body, "base64") : body;
  const hasBody = request.method !== "HEAD" && !WITHOUT_BODY.includes(status);

  const response = new Response(hasBody ? content : null, { status, statusText, headers });
  if (!("content-type" in answer.headers)) response.headers.delete("content-type");

  const [url, asked] = [answer.url, request.url].map((address) => address.replace(/#.*/s, ""));
  return Object.assign(response, { url, redirected: url !== asked });
}
