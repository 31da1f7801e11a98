import { setTimeout as sleep } from "node:timers/promises";
import type { z } from "zod";
import { ToolError } from "../../runtime/lib/errors.ts";
import { isRecord } from "../../runtime/lib/json.ts";
import { MIB } from "../../runtime/lib/limits.ts";
import { innermostMessage, sentence } from "./failure_text.ts";
import { readCapped, retryAfter } from "./message.ts";

const MAX_BYTES = 48 * MIB;
const MAX_RETRIES = 2;

/** The failures that show that a request was never sent. */
const NEVER_SENT = /client error \(Connect\)|dns error|connection refused|invalid (url|header)|not a valid/i;

/** A proxy gives these when it has had no answer from the service, which may have had the request. */
const LOST_ON_THE_WAY = [502, 504];
const DOUBT = "It may have done it all the same.";

export interface ServiceDescription {
  /** As it stands in a sentence, such as "Tavily". */
  title: string;
  baseUrl: string;
  /** What to do when the service refuses the key, such as "Check TAVILY_API_KEY." */
  keyAdvice: string;
  /** A refusal that quotes the request's path, as a proxy's may, then has that left out. */
  hasKeyInUrl?: boolean;
  headers?: Record<string, string>;
  timeoutSeconds?: number;
  /** The longest wait that a 429 may ask for and still be sat out. By default 5 s. */
  maxRetryWaitSeconds?: number;
  /** For a service that gives that wait in another place than `Retry-After`. */
  waitIn?(body: unknown, headers: Headers): number | undefined;
}

export interface ServiceRequest {
  /** By default GET, or POST if there is a body. */
  method?: string;
  /** Added to the base URL as it is, so encode what comes from a caller. */
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string>;
  json?: unknown;
  body?: URLSearchParams | FormData | Uint8Array<ArrayBuffer> | string;
  /** It changes something, so a lost or garbled answer is `outcome_unknown`. */
  writes?: boolean;
  signal: AbortSignal;
}

/** A service's own refusal. `status` and `body` are for providers that tell some refusals apart. */
export class ServiceError extends ToolError {
  constructor(code: ToolError["code"], message: string, readonly status: number, readonly body: unknown) {
    super(code, message);
  }
}

/**
 * A service that the operator has chosen, so its address passes no guard. Every failure is a `ToolError` in the same
 * words, whichever the service. A provider on an SDK gets those from `statusError`, `malformed` and `unreachable`.
 */
export class HostedService {
  readonly #about: ServiceDescription;

  constructor(about: ServiceDescription) {
    this.#about = about;
  }

  async json<Schema extends z.ZodType>(request: ServiceRequest, schema: Schema): Promise<z.output<Schema>> {
    return this.parse(schema, parseBody((await this.send(request)).bytes), request);
  }

  /** For an answer that an SDK has read. */
  parse<Schema extends z.ZodType>(schema: Schema, answer: unknown, { writes = false } = {}): z.output<Schema> {
    const parsed = schema.safeParse(answer);
    if (parsed.success) return parsed.data;

    const [{ path, message }] = parsed.error.issues as [z.core.$ZodIssue];
    throw this.malformed([path.join("."), message].filter(Boolean).join(": "), { writes });
  }

  /** Resolves only to an answer of 2xx. A redirect is not followed, since the key would go with it. */
  async send(request: ServiceRequest): Promise<{ status: number; headers: Headers; bytes: Uint8Array<ArrayBuffer> }> {
    const { maxRetryWaitSeconds = 5, waitIn } = this.#about;

    for (let retries = 0;; retries++) {
      const { status, headers, bytes } = await this.#attempt(request);
      if (status >= 200 && status < 300) return { status, headers, bytes };

      const body = parseBody(bytes);
      if (request.writes && LOST_ON_THE_WAY.includes(status)) {
        throw new ToolError("outcome_unknown", `${this.statusError(status, body).message} ${DOUBT}`);
      }

      const wait = waitIn?.(body, headers) ?? retryAfter(Object.fromEntries(headers));
      if (status !== 429 || retries === MAX_RETRIES || wait === undefined || wait > maxRetryWaitSeconds) {
        throw this.statusError(status, body, wait);
      }
      await sleep(wait * 1000, undefined, { signal: request.signal });
    }
  }

  statusError(status: number, body: unknown, waitSeconds?: number): ServiceError {
    const { title, keyAdvice, hasKeyInUrl } = this.#about;
    const words = hasKeyInUrl ? wordsIn(body).replace(/\/[\w%/-]\S{5,}/g, "/…") : wordsIn(body);
    const said = `${title} answered ${status}${words ? `: ${sentence(words)}` : "."}`;
    const as = (code: ToolError["code"], advice = "") =>
      new ServiceError(code, `${said} ${advice}`.trim(), status, body);

    if (status === 401 || status === 403) return as("unavailable", keyAdvice);
    if (status !== 429) return as(status === 404 ? "not_found" : "failed");
    return as("limit_exceeded", `Try again ${waitSeconds ? `in ${Math.ceil(waitSeconds)} s` : "later"}.`);
  }

  malformed(detail: string, { writes = false } = {}): ToolError {
    const message = `The answer of ${this.#about.title} is not as documented. ${sentence(detail)}`;
    return writes ? new ToolError("outcome_unknown", `${message} ${DOUBT}`) : new ToolError("failed", message);
  }

  /** The URL is left out, as some services have the key in it. */
  unreachable(cause: unknown, { writes = false } = {}): ToolError {
    const { title, baseUrl } = this.#about;
    const reason = sentence(
      innermostMessage(cause)
        .replace(/(?<=^Invalid URL: ).*/s, "give its address whole, with http:// or https://")
        .replace(/\bhttps?:\/\/\S+/g, URL.parse(baseUrl)?.origin ?? ""),
    );

    if (!writes || NEVER_SENT.test(reason)) return new ToolError("failed", `${title} could not be reached: ${reason}`);
    return new ToolError("outcome_unknown", `${title} gave no answer, and may have done it all the same: ${reason}`);
  }

  async #attempt(request: ServiceRequest) {
    const { baseUrl, timeoutSeconds = 60 } = this.#about;
    const { path, query = {}, json, signal } = request;
    const body = json === undefined ? request.body : JSON.stringify(json);

    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), timeoutSeconds * 1000);

    try {
      const url = new URL(path ? baseUrl.replace(/\/+$/, "") + path : baseUrl);
      for (const [name, value] of Object.entries(query)) {
        if (value !== undefined) url.searchParams.set(name, `${value}`);
      }

      const type = json === undefined ? undefined : { "content-type": "application/json" };
      const { status, headers, body: stream } = await fetch(url, {
        method: request.method ?? (body === undefined ? "GET" : "POST"),
        headers: { ...type, ...this.#about.headers, ...request.headers },
        body,
        redirect: "manual",
        signal: AbortSignal.any([signal, late.signal]),
      });
      return { status, headers, bytes: await readCapped(stream, MAX_BYTES) };
    } catch (cause) {
      signal.throwIfAborted();
      if (cause instanceof ToolError) throw cause;
      throw this.unreachable(late.signal.aborted ? `Nothing came for ${timeoutSeconds} s` : cause, request);
    } finally {
      clearTimeout(timer);
    }
  }
}

/** JSON data, or else text; `undefined` if there is nothing. */
export function parseBody(bytes: Uint8Array): unknown {
  const text = new TextDecoder().decode(bytes);

  try {
    return JSON.parse(text);
  } catch {
    return text || undefined;
  }
}

/** Services put their explanation under one of a few names. A proxy's page of HTML explains nothing. */
function wordsIn(body: unknown): string {
  if (typeof body === "string") return /^\s*</.test(body) ? "" : body;
  if (Array.isArray(body)) return wordsIn(body[0]);
  if (!isRecord(body)) return "";

  const names = ["error_description", "message", "detail", "description", "msg", "errmsg", "error", "errors"];
  return names.map((name) => wordsIn(body[name])).find(Boolean) ?? "";
}
