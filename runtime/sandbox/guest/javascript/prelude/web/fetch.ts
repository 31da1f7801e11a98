/** `fetch`, as one call to the `http_request` tool. */

import { ask } from "../ask.ts";
import { startCall } from "../bridge.ts";
import type { ToolError } from "../tool_error.ts";
import type { AbortSignal } from "./abort.ts";
import { Headers, type HeadersInit } from "./headers.ts";
import { Response } from "./response.ts";
import { bytesOf } from "./text_coding.ts";
import { URL } from "./url.ts";
import { URLSearchParams } from "./url_search_params.ts";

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

export async function fetch(target: unknown, init?: unknown): Promise<Response> {
  const { method = "GET", headers: given, body, redirect = "follow", signal } = (init ?? {}) as RequestInit;
  signal?.throwIfAborted();

  const url = String(target);
  const headers = new Headers(given);
  const content = contentOf(body, headers);
  const request = { url, method, headers: Object.fromEntries(headers), ...content };

  const call = startCall("http_request", { ...request, follow_redirects: redirect === "follow", raw: true });
  const giveUp = () => call.abandon(signal?.reason);
  signal?.addEventListener("abort", giveUp);

  try {
    const answer = await call.promise as Answer;
    if (redirect === "error" && REDIRECTS.includes(answer.status)) throw new Error("The answer is a redirect.");
    return responseOf(answer, url);
  } catch (cause) {
    signal?.throwIfAborted();
    const { message, code } = cause as ToolError;
    throw Object.assign(new TypeError(`fetch failed: ${message}`, { cause }), { code });
  } finally {
    signal?.removeEventListener("abort", giveUp);
  }
}

function contentOf(body: unknown, headers: Headers): { body?: string; body_base64?: string } {
  if (body === undefined || body === null) return {};
  if (body instanceof ArrayBuffer || ArrayBuffer.isView(body)) {
    return { body_base64: ask("fromBuffer", bytesOf(body), "base64") };
  }

  const type = body instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain";
  if (!headers.has("content-type")) headers.set("content-type", `${type};charset=UTF-8`);
  return { body: String(body) };
}

function responseOf(answer: Answer, asked: string): Response {
  const { status, status_text: statusText, url, set_cookie = [], body, encoding } = answer;
  const headers = [...Object.entries(answer.headers), ...set_cookie.map((cookie) => ["set-cookie", cookie])];

  const content = encoding === "base64" ? ask("toBuffer", body, "base64") : body;
  const response = new Response(content, { status, statusText, headers });
  return Object.assign(response, { url, redirected: url !== String(new URL(asked)) });
}
