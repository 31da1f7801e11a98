import type { Environment, Messenger } from "./messenger.ts";

export interface Platform {
  /** The ways to set it up, each a list of variables that must all be set. */
  keys: readonly (readonly string[])[];
  /** The variable that names its home channel. */
  home: string;
  /** A variable that, if set, gives it a chat to use where there is no home channel. */
  webhook?: string;
  /** What may follow `platform:`. Its groups are `chat` and, where there are threads, `thread`. */
  address: RegExp;
  /** That, in words. */
  forms: string;
  open(env: Environment): Promise<Messenger>;
}

export const PLATFORMS: Readonly<Record<string, Platform>> = {
  telegram: {
    keys: [["TELEGRAM_BOT_TOKEN"]],
    home: "TELEGRAM_HOME_CHANNEL",
    address: /^(?<chat>-?\d+|[@#]\w+)(:(?<thread>\d{1,15}))?$/,
    forms: "a chat's id or a public @name, then perhaps :topic_id",
    open: async (env) => (await import("./telegram/messenger.ts")).telegramMessenger(env),
  },
};
