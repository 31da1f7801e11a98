import { ToolError } from "../../runtime/lib/errors.ts";
import type { Address, UrlGuard } from "../http/url_guard.ts";

const MAX_REMEMBERED = 100;

/**
 * The URL guard, as one scope's pages meet it. A browser reports a refused request only as failed, so this remembers
 * the reasons.
 */
export class BrowserUrlGuard {
  readonly #guard: UrlGuard;
  readonly #failures = new Map<string, ToolError>();

  constructor(guard: UrlGuard) {
    this.#guard = guard;
  }

  get isOpen(): boolean {
    return this.#guard.isOpen;
  }

  /** The guard's reasons for what it has refused. */
  get denials(): string[] {
    return [...this.#failures.values()].filter(({ code }) => code === "denied").map(({ message }) => message);
  }

  async resolve(url: string, signal: AbortSignal): Promise<Address[]> {
    try {
      const addresses = await this.#guard.resolve(url, signal);
      this.#failures.delete(placeOf(url));
      return addresses;
    } catch (error) {
      if (error instanceof ToolError) this.remember(url, error);
      throw error;
    }
  }

  admits(url: string): Promise<boolean> {
    return this.resolve(url, new AbortController().signal).then(() => true, () => false);
  }

  remember(url: string, failure: ToolError): void {
    this.#failures.set(placeOf(url), failure);
    if (this.#failures.size > MAX_REMEMBERED) this.#failures.delete(this.#failures.keys().next().value!);
  }

  failureAt(url: string): ToolError | undefined {
    return this.#failures.get(placeOf(url));
  }

  forget(): void {
    this.#failures.clear();
  }
}

/** A proxy learns only the host and the port. */
function placeOf(given: string): string {
  const url = URL.parse(given);
  return url ? `${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}` : given;
}
