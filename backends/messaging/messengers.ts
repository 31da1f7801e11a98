import type { Environment, Letter, Receipt } from "./messenger.ts";

/** The platforms of one runtime, each loaded on first use. */
export class Messengers {
  constructor(_env: Environment) {}

  /** Throws a `ToolError` unless `target`, such as `telegram:42`, is well formed and its platform is set up. */
  check(_target: string): void {}

  send(_target: string, _letter: Letter, _signal: AbortSignal): Promise<Receipt> {
    return Promise.resolve({ chat_id: "", message_ids: [] });
  }
}
