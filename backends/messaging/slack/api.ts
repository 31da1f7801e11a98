import { z } from "zod";
import type { Environment } from "../../../runtime/lib/environment.ts";
import type { ErrorCode, ToolError } from "../../../runtime/lib/errors.ts";
import { sentence } from "../../http/failure_text.ts";
import { HostedService, ServiceRefusal } from "../../http/hosted_service.ts";

const KEY_ADVICE = "Check SLACK_BOT_TOKEN.";

const READING_METHOD = /\.(list|info|history|replies|members|getUploadURLExternal)$/;
const BAD_TOKEN = /^(invalid_auth|not_authed|account_inactive|token_(revoked|expired)|not_allowed_token_type)$/;

/** Slack documents that part of the work may have been done before these. */
const MIDWAY = /^(internal|fatal)_error$/;

const ADVICE: Readonly<Record<string, [ErrorCode, string]>> = {
  not_in_channel: ["unavailable", "Add the bot to the channel, with /invite there."],
  channel_not_found: ["not_found", "Check the channel's id. A private channel must invite the bot first."],
  is_archived: ["failed", "The channel is archived."],
  invalid_cursor: ["invalid_arguments", "Give the cursor of the last result, or start again without one."],
  invalid_name: ["invalid_arguments", "The workspace has no emoji of that name."],
  ratelimited: ["limit_exceeded", "Try again later."],
  rate_limited: ["limit_exceeded", "Try again later."],
};

const envelope = z.looseObject({ ok: z.boolean(), error: z.string().optional(), needed: z.string().optional() });

export type SlackArguments = Record<string, string | number | boolean | undefined>;

/** Slack's Web API, as a bot. Nothing is sent again but what Slack has turned away with a 429. */
export class SlackApi {
  readonly baseUrl: string;
  readonly #service: HostedService;

  constructor({ SLACK_BOT_TOKEN: token = "", SLACK_BASE_URL: baseUrl }: Environment) {
    this.baseUrl = baseUrl || "https://slack.com/api";
    this.#service = new HostedService({
      title: "Slack",
      baseUrl: this.baseUrl,
      keyAdvice: KEY_ADVICE,
      headers: { authorization: `Bearer ${token.trim()}` },
      maxRetryWaitSeconds: 30,
    });
  }

  async call<Schema extends z.ZodType>(
    method: string,
    args: SlackArguments,
    schema: Schema,
    signal: AbortSignal,
  ): Promise<z.output<Schema>> {
    // Every method takes a form, and only some take JSON.
    const body = new URLSearchParams();
    for (const [name, value] of Object.entries(args)) {
      if (value !== undefined) body.set(name, `${value}`);
    }

    const writes = !READING_METHOD.test(method);
    const answer = await this.#service.json({ path: `/${method}`, body, writes, signal }, envelope);

    if (!answer.ok) throw refusalOf(answer, writes);
    return this.#service.parse(schema, answer, { writes });
  }
}

/** Slack's name for what went wrong, such as `missing_scope`, if the failure has one. */
export function slackErrorIn(thrown: unknown): string | undefined {
  return thrown instanceof ServiceRefusal ? envelope.safeParse(thrown.body).data?.error : undefined;
}

/** Slack refuses with a status of 200. */
function refusalOf(answer: z.output<typeof envelope>, writes: boolean): ToolError {
  const { error = "unknown_error", needed = "that this needs" } = answer;
  const as = (code: ErrorCode, advice = "") =>
    new ServiceRefusal(code, `Slack answered: ${sentence(error)} ${advice}`.trim(), 200, answer);

  if (BAD_TOKEN.test(error)) return as("unavailable", KEY_ADVICE);
  if (error === "missing_scope") {
    return as("unavailable", `Give the app the scope ${needed.replaceAll(",", " or ")}, and install it again.`);
  }
  if (writes && MIDWAY.test(error)) return as("outcome_unknown", "It may have done it all the same.");
  if (Object.hasOwn(ADVICE, error)) return as(...ADVICE[error]!);
  return as(error.endsWith("_not_found") ? "not_found" : "failed");
}
