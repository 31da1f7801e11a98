import { Locks } from "../../runtime/lib/locks.ts";
import { StaleToken } from "./coded_service.ts";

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
