import { z } from "zod";
import { HostedService } from "../../http/hosted_service.ts";
import type { Environment } from "../messenger.ts";

const floodWait = z.object({ parameters: z.object({ retry_after: z.number() }) });

/** Telegram's Bot API. */
export class TelegramBot {
  readonly #service: HostedService;

  constructor({ TELEGRAM_BOT_TOKEN: token = "", TELEGRAM_BASE_URL: origin }: Environment) {
    this.#service = new HostedService({
      title: "Telegram",
      baseUrl: `${(origin || "https://api.telegram.org").replace(/\/+$/, "")}/bot${token.trim()}`,
      keyAdvice: "Check TELEGRAM_BOT_TOKEN, and that the chat has started the bot.",
      patienceSeconds: 60,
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

    return (await this.#service.json(request, z.object({ ok: z.literal(true), result }))).result as Result;
  }
}
