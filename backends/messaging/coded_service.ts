import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { Locks } from "../../runtime/lib/locks.ts";
import { sentence } from "../http/failure_text.ts";
import { HostedService, type ServiceDescription, ServiceError, type ServiceRequest } from "../http/hosted_service.ts";

type Code = number | string;

export interface CodedServiceOptions extends Pick<ServiceDescription, "title" | "baseUrl" | "keyAdvice"> {
  /** The service's error codes, by meaning. Any other code except 0 is a generic failure. */
  codes: Partial<Record<"badKey" | "staleToken" | "tooFast" | "noChat", readonly Code[]>>;
  /** The header that says for how many seconds a rate limit holds. */
  waitHeader?: string;
}

/** The service rejected the access token, and did not act on the request. */
export class StaleToken extends ToolError {}

const RETRY_SECONDS = 1;

const statusFields = z.object({
  errcode: z.number().optional(),
  code: z.union([z.number(), z.string()]).optional(),
  errmsg: z.string().optional(),
  msg: z.string().optional(),
  message: z.string().optional(),
});

/** A service that reports errors as a code in the body, often with status 200, as WeCom, Feishu and DingTalk do. */
export class CodedService {
  readonly #options: CodedServiceOptions;
  readonly #service: HostedService;

  constructor(options: CodedServiceOptions) {
    const { waitHeader } = options;

    this.#options = options;
    this.#service = new HostedService({
      ...options,
      hasKeyInUrl: true,
      maxRetryWaitSeconds: 60,
      waitIn: (_body, headers) => waitHeader && headers.has(waitHeader) ? Number(headers.get(waitHeader)) : undefined,
    });
  }

  async json<Result>(request: ServiceRequest, schema: z.ZodType<Result>): Promise<Result> {
    let body = await this.#bodyOf(request);

    // These codes do not say how long to wait. One retry gets past a short burst.
    if (this.#means(body, "tooFast")) {
      await sleep(RETRY_SECONDS * 1000, undefined, { signal: request.signal });
      body = await this.#bodyOf(request);
    }
    if (codeIn(body)) throw this.#toError(body);
    return this.#service.parse(schema, body, request);
  }

  async #bodyOf(request: ServiceRequest): Promise<unknown> {
    try {
      return await this.#service.json(request, z.unknown());
    } catch (cause) {
      if (cause instanceof ServiceError && cause.status !== 429 && codeIn(cause.body)) return cause.body;
      throw cause;
    }
  }

  #means(body: unknown, meaning: keyof CodedServiceOptions["codes"]): boolean {
    return this.#options.codes[meaning]?.includes(codeIn(body)) ?? false;
  }

  #toError(body: unknown): ToolError {
    const { title, keyAdvice } = this.#options;
    const { errmsg, msg, message } = statusFields.parse(body);
    const summary = `${title} answered with code ${codeIn(body)}: ${sentence(errmsg || msg || message || "No reason")}`;

    if (this.#means(body, "staleToken")) return new StaleToken("unavailable", `${summary} ${keyAdvice}`);
    if (this.#means(body, "badKey")) return new ToolError("unavailable", `${summary} ${keyAdvice}`);
    if (this.#means(body, "tooFast")) return new ToolError("limit_exceeded", `${summary} Try again later.`);
    return new ToolError(this.#means(body, "noChat") ? "not_found" : "failed", summary);
  }
}

function codeIn(body: unknown): Code {
  const { errcode, code } = statusFields.safeParse(body).data ?? {};
  return errcode ?? code ?? 0;
}

const EXPIRY_MARGIN_SECONDS = 60;

type Issue = (signal: AbortSignal) => Promise<{ token: string; seconds: number }>;

/** Caches an app's short-lived token, because platforms limit how often they issue one. */
export class AccessToken {
  readonly #issue: Issue;
  readonly #locks = new Locks();
  #cached?: { token: string; expiry: number };

  constructor(issue: Issue) {
    this.#issue = issue;
  }

  /** Runs `request`, and retries it once with a new token if the platform has revoked the old one early. */
  async use<Result>(signal: AbortSignal, request: (token: string) => Promise<Result>): Promise<Result> {
    const token = await this.#get(signal);

    try {
      return await request(token);
    } catch (cause) {
      if (!(cause instanceof StaleToken)) throw cause;

      if (this.#cached?.token === token) this.#cached = undefined;
      return await request(await this.#get(signal));
    }
  }

  #get(signal: AbortSignal): Promise<string> {
    return this.#locks.hold([this], signal, async () => {
      if (this.#cached && this.#cached.expiry > Date.now()) return this.#cached.token;

      const { token, seconds } = await this.#issue(signal);
      this.#cached = { token, expiry: Date.now() + (seconds - EXPIRY_MARGIN_SECONDS) * 1000 };
      return token;
    });
  }
}

/** Reads a webhook URL from the environment. The URL holds the key, so errors never quote it. */
export function webhookUrl(env: Environment, variable: string): URL {
  const url = URL.parse(env[variable] ?? "");
  if (url && /^https?:$/.test(url.protocol)) return url;

  throw new ToolError("unavailable", `${variable} is not a URL. Set it to the group robot's whole webhook address.`);
}

const ZERO_WIDTH_SPACE = "\u200b";

/** Matches `<@user>`, `<at …>`, `<a href…>`, and an `@all` that is not part of an e-mail address. */
const MENTION_OR_LINK = /<(?=@|at?\s)|(?<![\w.])@(?=all\b)|@(?=所有人)/gi;

/** WeCom, Feishu and DingTalk have no way to escape a mention or a link, so an invisible character breaks it. */
export function escapeMentions(text: string): string {
  return text.replace(MENTION_OR_LINK, `$&${ZERO_WIDTH_SPACE}`);
}
