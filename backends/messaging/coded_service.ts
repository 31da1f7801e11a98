import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { ToolError } from "../../runtime/lib/errors.ts";
import { sentence } from "../http/failure_text.ts";
import { HostedService, type ServiceDescription, ServiceRefusal, type ServiceRequest } from "../http/hosted_service.ts";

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
      if (cause instanceof ServiceRefusal && cause.status !== 429 && codeIn(cause.body)) return cause.body;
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
