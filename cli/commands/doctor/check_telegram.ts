import type { Runtime } from "../../../mod.ts";
import type { LoadedConfig } from "../../../runtime/config/load_config.ts";
import type { Config } from "../../../tools/config_schema.ts";
import { failure, type Finding, ok, warning } from "./finding.ts";

/** Nothing, unless a server would read a bot's messages. Telegram is not asked. */
export function checkTelegram({ pairings }: Runtime, { config, env }: LoadedConfig<Config>): Finding[] {
  const token = env.TELEGRAM_BOT_TOKEN?.trim();
  if (!token || !config.server.telegram) return [];

  if (!/^\d+:[\w-]+$/.test(token)) {
    return [failure("telegram", "TELEGRAM_BOT_TOKEN is not of the form 123456:ABC…. Copy it whole from @BotFather.")];
  }

  const paired = pairings.list();
  const approvers = paired.filter(({ approves }) => approves).length;
  if (approvers === 0) {
    return [warning("telegram", "No account is paired that may approve. Run `talaria pairing new`.")];
  }

  return [ok("telegram", `${paired.length} paired, of whom ${approvers} may approve. The bot was not called.`)];
}
