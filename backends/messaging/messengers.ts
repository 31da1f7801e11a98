import { messageOf, ToolError } from "../../runtime/tool_error.ts";
import type { Destination, Environment, Letter, Messenger, Receipt } from "./messenger.ts";
import { type Platform, PLATFORMS } from "./platforms.ts";

export interface Target {
  /** As `send` takes it. */
  target: string;
  platform: string;
  name: string;
}

/** The platforms of one runtime, each loaded on first use. */
export class Messengers {
  readonly #env: Environment;
  readonly #opened = new Map<string, Promise<Messenger>>();

  constructor(env: Environment) {
    this.#env = env;
  }

  /** The names of the platforms that are set up. */
  get platforms(): string[] {
    const isSet = (key: string) => Boolean(this.#env[key]?.trim());
    return Object.keys(PLATFORMS).filter((name) => PLATFORMS[name]!.keys.some((keys) => keys.every(isSet)));
  }

  /** Throws a `ToolError` unless `target`, such as `telegram:42`, is well formed and its platform is set up. */
  check(target: string): void {
    this.#resolve(target);
  }

  async send(target: string, letter: Letter, signal: AbortSignal): Promise<Receipt & { platform: string }> {
    const { platform, to } = this.#resolve(target);
    if (!letter.text.trim() && letter.attachments.length === 0) {
      throw new ToolError("invalid_arguments", "There is nothing to send. Give a message or an attachment.");
    }

    // Half of a surrogate pair has no UTF-8, and platforms refuse it.
    const text = letter.text.toWellFormed();
    const messenger = await this.#open(platform);
    return { platform, ...await messenger.send(to, { ...letter, text }, signal) };
  }

  /** Home channels, and the chats that platforms will list. One that fails to does not hide the others. */
  async list(signal: AbortSignal): Promise<{ targets: Target[]; errors: string[] }> {
    const errors: string[] = [];

    const lists = await Promise.all(this.platforms.map(async (platform) => {
      const chats = await (await this.#open(platform)).chats?.(signal).catch((cause) => {
        signal.throwIfAborted();
        errors.push(messageOf(cause));
      });

      const named = (chats ?? []).map(({ id, name }) => ({ target: `${platform}:${id}`, platform, name }));
      const home = this.#homeOf(PLATFORMS[platform]!);
      if (home === undefined) return named;
      return [{ target: platform, platform, name: `Home channel (${home || "webhook"})` }, ...named];
    }));
    return { targets: lists.flat(), errors };
  }

  #open(platform: string): Promise<Messenger> {
    if (!this.#opened.has(platform)) this.#opened.set(platform, PLATFORMS[platform]!.open(this.#env));
    return this.#opened.get(platform)!;
  }

  /** Empty if the home channel is that of a webhook, which has no id. */
  #homeOf({ home, webhook }: Platform): string | undefined {
    return this.#env[home]?.trim() || (webhook && this.#env[webhook]?.trim() ? "" : undefined);
  }

  #resolve(target: string): { platform: string; to: Destination } {
    const [head = "", ...tail] = target.split(":");
    const platform = head.trim().toLowerCase();

    if (!Object.hasOwn(PLATFORMS, platform)) {
      const advice = `A target is platform or platform:chat, with one of: ${Object.keys(PLATFORMS).join(", ")}.`;
      throw new ToolError("invalid_arguments", `${JSON.stringify(head)} is not a platform. ${advice}`);
    }

    const about = PLATFORMS[platform]!;
    if (!this.platforms.includes(platform)) {
      const keys = about.keys.map((keys) => keys.join(" and ")).join(", or ");
      throw new ToolError("unavailable", `${platform} is not set up. Set ${keys}.`);
    }

    // `telegram:` is more likely an id that went missing than a wish to write to the home channel.
    const address = tail.length > 0 ? tail.join(":").trim() : this.#homeOf(about);
    if (address === undefined) {
      const advice = `Name a chat, as ${platform}:<chat>, or set ${about.home}.`;
      throw new ToolError("invalid_arguments", `${platform} has no home channel. ${advice}`);
    }
    if (tail.length === 0 && address === "") return { platform, to: {} };

    const { chat, thread } = about.address.exec(address)?.groups ?? {};
    if (chat === undefined) {
      const subject = tail.length > 0 ? JSON.stringify(address) : about.home;
      throw new ToolError("invalid_arguments", `${subject} names no chat on ${platform}. Give ${about.forms}.`);
    }
    return { platform, to: { chat, thread } };
  }
}
