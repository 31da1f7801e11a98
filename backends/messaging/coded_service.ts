import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { Locks } from "../../runtime/lib/locks.ts";
import { sentence } from "../http/failure_text.ts";
import { HostedService, type ServiceDescription, ServiceError, type ServiceRequest } from "../http/hosted_service.ts";

type Code = number | string;

export interface CodedDescription extends Pick<ServiceDescription, "title" | "baseUrl" | "keyAdvice"> {
  /** What its codes mean. Any other but 0 is a plain failure. */
  codes: Partial<Record<"badKey" | "staleToken" | "tooFast" | "noChat", readonly Code[]>>;
  /** The header that says for how many seconds a rate limit holds. */
  waitHeader?: string;
}

/** The service did nothing, as it no longer accepts the access token. */
export class StaleToken extends ToolError {}

const RETRY_SECONDS = 1;

const verdict = z.object({
  errcode: z.number().optional(),
  code: z.union([z.number(), z.string()]).optional(),
  errmsg: z.string().optional(),
  msg: z.string().optional(),
  message: z.string().optional(),
});

/** A service that puts its verdict in the body, often under status 200, as WeCom, Feishu and DingTalk do. */
export class CodedService {
  readonly #about: CodedDescription;
  readonly #service: HostedService;

  constructor(about: CodedDescription) {
    const { waitHeader } = about;

    this.#about = about;
    this.#service = new HostedService({
      ...about,
      hasKeyInUrl: true,
      maxRetryWaitSeconds: 60,
      waitIn: (_body, headers) => waitHeader && headers.has(waitHeader) ? Number(headers.get(waitHeader)) : undefined,
    });
  }

  async json<Result>(request: ServiceRequest, schema: z.ZodType<Result>): Promise<Result> {
    let body = await this.#bodyOf(request);

    // These codes come with no wait to go by. One more try gets past a passing peak.
    if (this.#means(body, "tooFast")) {
      await sleep(RETRY_SECONDS * 1000, undefined, { signal: request.signal });
      body = await this.#bodyOf(request);
    }
    if (codeIn(body)) throw this.#refusal(body);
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

  #means(body: unknown, meaning: keyof CodedDescription["codes"]): boolean {
    return this.#about.codes[meaning]?.includes(codeIn(body)) ?? false;
  }

  #refusal(body: unknown): ToolError {
    const { title, keyAdvice } = this.#about;
    const { errmsg, msg, message } = verdict.parse(body);
    const said = `${title} answered with code ${codeIn(body)}: ${sentence(errmsg || msg || message || "No reason")}`;

    if (this.#means(body, "staleToken")) return new StaleToken("unavailable", `${said} ${keyAdvice}`);
    if (this.#means(body, "badKey")) return new ToolError("unavailable", `${said} ${keyAdvice}`);
    if (this.#means(body, "tooFast")) return new ToolError("limit_exceeded", `${said} Try again later.`);
    return new ToolError(this.#means(body, "noChat") ? "not_found" : "failed", said);
  }
}

function codeIn(body: unknown): Code {
  const { errcode, code } = verdict.safeParse(body).data ?? {};
  return errcode ?? code ?? 0;
}

const MARGIN_SECONDS = 60;

type Issue = (signal: AbortSignal) => Promise<{ token: string; seconds: number }>;

/** An app's short-lived token. It is kept while it lasts, as platforms limit how often they issue one. */
export class AccessToken {
  readonly #issue: Issue;
  readonly #turns = new Locks();
  #held?: { token: string; expiry: number };

  constructor(issue: Issue) {
    this.#issue = issue;
  }

  /** Runs `request`, and once more with a new token if the platform has withdrawn the old one early. */
  async use<Result>(signal: AbortSignal, request: (token: string) => Promise<Result>): Promise<Result> {
    const token = await this.#get(signal);

    try {
      return await request(token);
    } catch (cause) {
      if (!(cause instanceof StaleToken)) throw cause;

      if (this.#held?.token === token) this.#held = undefined;
      return await request(await this.#get(signal));
    }
  }

  #get(signal: AbortSignal): Promise<string> {
    return this.#turns.hold([this], signal, async () => {
      if (this.#held && this.#held.expiry > Date.now()) return this.#held.token;

      const { token, seconds } = await this.#issue(signal);
      this.#held = { token, expiry: Date.now() + (seconds - MARGIN_SECONDS) * 1000 };
      return token;
    });
  }
}

/** The URL in a variable. It holds the key, so a faulty one is never quoted. */
export function webhookUrl(env: Environment, variable: string): URL {
  const url = URL.parse(env[variable] ?? "");
  if (url && /^https?:$/.test(url.protocol)) return url;

  throw new ToolError("unavailable", `${variable} is not a URL. Set it to the group robot's whole webhook address.`);
}

const ZERO_WIDTH_SPACE = "\u200b";

/** `<@user>`, `<at …>`, `<a href…>`, and a call to everyone that is not part of an e-mail address. */
const ACTIVE = /<(?=@|at?\s)|(?<![\w.])@(?=all\b)|@(?=所有人)/gi;

/** WeCom, Feishu and DingTalk have no way to escape a mention or a link, so an invisible character breaks it. */
export function escapeMentions(text: string): string {
  return text.replace(ACTIVE, `$&${ZERO_WIDTH_SPACE}`);
}
