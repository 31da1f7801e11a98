import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import type { LookupFunction } from "node:net";
import { pipeline, type Readable, type Transform } from "node:stream";
import zlib from "node:zlib";
import { ToolError } from "../../runtime/lib/errors.ts";
import { innermostMessage, sentence } from "./failure_text.ts";
import { isHeader, readCapped } from "./message.ts";
import { type Address, isReading, parseWebUrl, type UrlGuard } from "./url_guard.ts";

const MAX_REDIRECTS = 10;
const MAX_HEADER_BYTES = 256 * 1024;

const REDIRECTS = [301, 302, 303, 307, 308];
const DEFAULT_HEADERS = { "user-agent": "Mozilla/5.0 (compatible; Talaria)", accept: "*/*" };

/** A caller cannot set these headers, because Talaria manages the connection. */
const CONNECTION_HEADERS = /^(content-length|transfer-encoding|connection|keep-alive|upgrade|expect|accept-encoding)$/;

/** Any other header may be a key, and does not follow a redirect to another origin. */
const CROSS_ORIGIN_HEADERS = /^(user-agent|accept(-\w+)?|range|cache-control)$/;

export interface WebRequest {
  url: string | URL;
  method?: string;
  headers?: Record<string, string>;
  body?: Uint8Array;
  /** With `false`, a redirect is returned as the response. */
  followRedirects?: boolean;
  /** Counted after decompression. */
  maxBytes: number;
  /** Returns once the headers have come, with an empty body. */
  skipsBody?: boolean;
  /** For the whole exchange, redirects and body included. */
  timeoutSeconds: number;
  /** How long the server may stay silent. */
  idleSeconds?: number;
  /** The hints for the errors of those limits. */
  hints?: { size?: string; time?: string };
  signal: AbortSignal;
}

export interface WebResponse {
  /** Where the redirects ended. */
  url: URL;
  status: number;
  statusText: string;
  headers: Headers;
  bytes: Uint8Array<ArrayBuffer>;
}

type Hop = Pick<WebRequest, "body"> & { url: URL; method: string; headers: Record<string, string> };

/** Fetches a URL that a caller chose. Each hop connects only to an address that the guard has allowed. */
export async function guardedFetch(guard: UrlGuard, request: WebRequest): Promise<WebResponse> {
  const { method = "GET", body, followRedirects = true, timeoutSeconds, idleSeconds, hints = {} } = request;

  const given = Object.entries(request.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value] as const);
  const headers = {
    ...DEFAULT_HEADERS,
    ...Object.fromEntries(given.filter(([name]) => !CONNECTION_HEADERS.test(name))),
  };
  let hop: Hop = { url: parseWebUrl(request.url), method, headers, body };
  let mayHaveWritten = false;

  const timeout = new AbortController();
  const abortAfter = (seconds: number) => setTimeout(() => timeout.abort(seconds), seconds * 1000);
  const timer = abortAfter(timeoutSeconds);

  let idleTimer: typeof timer | undefined;
  const onProgress = () => {
    clearTimeout(idleTimer);
    if (idleSeconds !== undefined) idleTimer = abortAfter(idleSeconds);
  };
  onProgress();
  const signal = AbortSignal.any([request.signal, timeout.signal]);

  try {
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const onConnect = () => mayHaveWritten = !isReading(method);
      const answer = await send(hop, await guard.resolve(hop.url, signal), signal, onConnect);
      onProgress();

      try {
        const next = followRedirects && redirected(hop, answer);
        if (next) {
          hop = next;
          continue;
        }

        const response = await read(hop.url, answer, request, onProgress);
        // A body that has no stated length seems whole when its connection is cut.
        signal.throwIfAborted();
        return response;
      } finally {
        answer.destroy();
      }
    }
    throw new ToolError("limit_exceeded", `${hop.url.host} redirected more than ${MAX_REDIRECTS} times.`);
  } catch (cause) {
    request.signal.throwIfAborted();
    if (cause instanceof ToolError) throw cause;

    const warning = mayHaveWritten ? ` The ${method} may have had its effect all the same.` : "";
    if (timeout.signal.aborted) {
      const seconds = timeout.signal.reason;
      const message = `${hop.url.host} did not finish answering in ${seconds} s.${warning} ${hints.time ?? ""}`;
      throw new ToolError("timeout", message.trim());
    }
    const message = `The request to ${hop.url.host} failed: ${reasonOf(cause)}${warning}`;
    throw new ToolError(mayHaveWritten ? "outcome_unknown" : "failed", message, { cause });
  } finally {
    clearTimeout(timer);
    clearTimeout(idleTimer);
  }
}

function reasonOf(cause: unknown): string {
  const said = innermostMessage(cause);
  if (/^(aborted|socket hang up)$/.test(said)) return "The connection closed before the answer was complete.";
  if (/Duplicate Content-Length/.test(said)) return "It gave Content-Length twice. browser_navigate may still open it.";

  const isUntrusted = /self.signed|unable to (verify|get)|UnknownIssuer/i.test(said);
  return sentence(said) + (isUntrusted ? " To trust its certificate authority, set NODE_EXTRA_CA_CERTS." : "");
}

function send(hop: Hop, addresses: Address[], signal: AbortSignal, onConnect: () => void): Promise<IncomingMessage> {
  const { url, method, headers, body } = hop;
  const isSecure = url.protocol === "https:";

  const lookup: LookupFunction = (_host, { all }, answer) =>
    queueMicrotask(() => all ? answer(null, addresses) : answer(null, addresses[0]!.address, addresses[0]!.family));

  return new Promise((resolve, reject) => {
    (isSecure ? https : http).request(url, {
      method,
      headers: { ...headers, "accept-encoding": "gzip, br", ...body && { "content-length": body.length } },
      agent: false,
      lookup,
      signal,
      // As lenient as a browser. A connection carries one request, so nothing can be smuggled into another.
      insecureHTTPParser: true,
      maxHeaderSize: MAX_HEADER_BYTES,
    }, resolve)
      .on("socket", (socket) => socket.once(isSecure ? "secureConnect" : "connect", onConnect))
      .on("error", reject)
      // After a 101, there is neither an answer nor an error.
      .on("close", () => reject(new Error("It closed the connection, or switched to another protocol")))
      .end(body);
  });
}

/** The request that follows from a redirect, if the answer is one and it may be followed. */
function redirected(hop: Hop, answer: IncomingMessage): Hop | undefined {
  const { statusCode = 0, headers: { location, "set-cookie": cookies } } = answer;
  if (!REDIRECTS.includes(statusCode) || location === undefined) return undefined;

  // Servers send UTF-8 here, which arrives as Latin-1.
  const escaped = location.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
  const url = parseWebUrl(URL.parse(escaped, hop.url) ?? location);
  const isUpgrade = url.href.replace("https:", "http:").startsWith(`${hop.url.origin}/`);
  const isCrossOrigin = url.origin !== hop.url.origin && !isUpgrade;

  const becomesGet = statusCode === 303 ? hop.method !== "HEAD" : statusCode < 303 && hop.method === "POST";
  const method = becomesGet ? "GET" : hop.method;

  // Only the first host was approved for a write.
  if (isCrossOrigin && !isReading(method)) return undefined;

  const isKept = (name: string) =>
    isCrossOrigin ? CROSS_ORIGIN_HEADERS.test(name) : !(becomesGet && name.startsWith("content-"));
  const headers = Object.fromEntries(Object.entries(hop.headers).filter(([name]) => isKept(name)));
  if (cookies && !isCrossOrigin) headers.cookie = withCookies(headers.cookie, cookies);
  return { url, method, headers, body: becomesGet ? undefined : hop.body };
}

/** Some sites redirect for ever unless they get back the cookie that they have just set. */
function withCookies(sent: string | undefined, set: string[]): string {
  const pairs = [...sent?.split(";") ?? [], ...set.map((line) => line.split(";", 1)[0]!)].map((pair) => pair.trim());
  return [...new Map(pairs.map((pair) => [pair.split("=", 1)[0], pair])).values()].join("; ");
}

async function read(
  url: URL,
  answer: IncomingMessage,
  { maxBytes, skipsBody, hints }: WebRequest,
  onChunk: () => void,
): Promise<WebResponse> {
  const headers = new Headers();
  for (const [name, values = []] of Object.entries(answer.headers)) {
    for (const value of [values].flat().filter((value) => isHeader(name, value))) headers.append(name, value);
  }

  const head = { url, status: answer.statusCode ?? 0, statusText: answer.statusMessage ?? "", headers };
  if (skipsBody) return { ...head, bytes: new Uint8Array() };

  const decompressed = await decompress(answer, headers.get("content-encoding") ?? "");
  const bytes = await readCapped(decompressed ?? answer, maxBytes, hints?.size, onChunk);

  // These headers describe the body before it was decoded.
  const outdated = ["transfer-encoding", ...decompressed ? ["content-encoding", "content-length"] : []];
  for (const name of outdated) headers.delete(name);

  return { ...head, bytes };
}

const { BROTLI_OPERATION_FLUSH, Z_SYNC_FLUSH, ZSTD_e_flush } = zlib.constants;

/** An empty or truncated stream is decoded as far as it goes, as in browsers. */
const DECODERS = new Map<string, (firstByte: number) => Transform>([
  ["gzip", unzip],
  ["x-gzip", unzip],
  ["deflate", (firstByte) => isWrapped(firstByte) ? unzip() : zlib.createInflateRaw({ finishFlush: Z_SYNC_FLUSH })],
  ["br", () => zlib.createBrotliDecompress({ finishFlush: BROTLI_OPERATION_FLUSH })],
  ["zstd", () => zlib.createZstdDecompress({ finishFlush: ZSTD_e_flush })],
]);

/** Decodes a body's `Content-Encoding`. Returns `undefined` for an unknown one. */
async function decompress(body: Readable, coding: string): Promise<Readable | undefined> {
  const decoderFor = DECODERS.get(coding.toLowerCase());
  return decoderFor && pipeline(body, decoderFor(await firstByteOf(body)), () => {});
}

function unzip(): Transform {
  return zlib.createUnzip({ finishFlush: Z_SYNC_FLUSH });
}

/** Some servers' `deflate` has no wrapper. That of gzip starts with 0x1f, and that of zlib with the method 8. */
function isWrapped(firstByte: number): boolean {
  return firstByte === 0x1f || (firstByte & 0x0f) === 8;
}

/** The byte is left in the stream. An empty one gives 0. */
async function firstByteOf(body: Readable): Promise<number> {
  await Promise.race([once(body, "readable"), once(body, "close")]);

  const start: Uint8Array | null = body.read();
  if (start) body.unshift(start);
  return start?.[0] ?? 0;
}
