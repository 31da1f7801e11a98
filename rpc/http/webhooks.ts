import { z } from "zod";
import { WebhookSender } from "../../runtime/apps/webhooks/sender.ts";
import type { WebhookTransport } from "../../runtime/apps/webhooks/transport.ts";
import { ConfigError } from "../../runtime/config/config_error.ts";
import type { ServerConfig } from "../../runtime/config/server_config.ts";
import { SECRET_FORM, webhookSecrets } from "../../runtime/config/webhook_secret.ts";
import type { Kernel } from "../../runtime/kernel.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import { MAIN_TOKEN_OWNER, tokenOwner } from "../../runtime/tool/stored_principal.ts";

export const webhookUrl = z.string().max(2000).optional()
  .describe("Gets a signed POST when the run ends, and when it starts to wait.");

export interface WebhookDeps {
  kernel: Kernel;
  notify: Notify;
  /** `TALARIA_WEBHOOK_SECRET`. */
  mainWebhookSecret?: string;
  webhookTransport: WebhookTransport;
}

/** Starts to send the webhooks of the main token, and of the config's tokens. Throws a `ConfigError`. */
export function startWebhooks(deps: WebhookDeps, { tokens, webhook_retry_seconds }: ServerConfig): WebhookSender {
  const { kernel, notify, mainWebhookSecret, webhookTransport: transport } = deps;
  if (mainWebhookSecret && !webhookSecrets.safeParse(mainWebhookSecret).success) {
    throw new ConfigError(`TALARIA_WEBHOOK_SECRET: ${SECRET_FORM}.`);
  }

  const owners = new Map(Object.entries(tokens).map(([name, token]) => [tokenOwner(name), token.webhook_secret]));
  owners.set(MAIN_TOKEN_OWNER, mainWebhookSecret || undefined);
  return new WebhookSender({ kernel, transport, owners, retrySeconds: webhook_retry_seconds, notify });
}
