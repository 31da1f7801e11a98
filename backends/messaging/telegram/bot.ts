import { z } from "zod";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { HostedService, ServiceRefusal } from "../../http/hosted_service.ts";

const floodWait = z.object({ parameters: z.object({ retry_after: z.number() }) });

const KEY_ADVICE = "Check TELEGRAM_BOT_TOKEN, and that the chat has started the bot.";
const ONE_READER = "A bot has one reader. Stop the other program or delete its webhook, or set server.telegram: false.";

/** Telegram's Bot API. */
export class TelegramBot {
  readonly #service: HostedService;

  constructor({ TELEGRAM_BOT_TOKEN: token = "", TELEGRAM_BASE_URL: origin }: Environment) {
    this.#service = new HostedService({
      title: "Telegram",
      baseUrl: `${(origin || "https://api.telegram.org").replace(/\/+$/, "")}/bot${token.trim()}`,
      keyAdvice: KEY_ADVICE,
      hasKeyInUrl: true,
      maxRetryWaitSeconds: 60,
      waitIn: (body) => floodWait.safeParse(body).data?.parameters.retry_after,
    });
  }

  async call<Result>(
    method: string,
    parameters: Record<string, unknown> | FormData,
    result: z.ZodType<Result>,
    signal: AbortSignal,
  ): Promise<Result> {
    const content = parameters instanceof FormData ? { body: parameters } : { json: parameters };
    const request = { path: `/${method}`, ...content, writes: !method.startsWith("get"), signal };

    const answer = await this.#service.json(request, z.object({ ok: z.literal(true), result })).catch(explain);
    return answer.result as Result;
  }
}

/** The token is part of the path, so one of the wrong form gets 404. */
function explain(error: unknown): never {
  if (!(error instanceof ServiceRefusal) || ![404, 409].includes(error.status)) throw error;

  const { message, status, body } = error;
  throw new ServiceRefusal("unavailable", `${message} ${status === 404 ? KEY_ADVICE : ONE_READER}`, status, body);
}
