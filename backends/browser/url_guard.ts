import { ToolError } from "../../runtime/lib/errors.ts";
import type { Address, UrlGuard } from "../http/url_guard.ts";

const MAX_REMEMBERED = 100;

/**
 * The URL guard for one scope's pages. A browser reports a blocked request only as failed, so this records the reasons.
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

  get denials(): string[] {
    return [...this.#failures.values()].filter(({ code }) => code === "denied").map(({ message }) => message);
  }

  async resolve(url: string, signal: AbortSignal): Promise<Address[]> {
    try {
      const addresses = await this.#guard.resolve(url, signal);
      this.#failures.delete(hostAndPort(url));
      return addresses;
    } catch (error) {
      if (error instanceof ToolError) this.remember(url, error);
      throw error;
    }
  }

  allows(url: string): Promise<boolean> {
    return this.resolve(url, new AbortController().signal).then(() => true, () => false);
  }

  remember(url: string, failure: ToolError): void {
    this.#failures.set(hostAndPort(url), failure);
    if (this.#failures.size > MAX_REMEMBERED) this.#failures.delete(this.#failures.keys().next().value!);
  }

  failureAt(url: string): ToolError | undefined {
    return this.#failures.get(hostAndPort(url));
  }

  forget(): void {
    this.#failures.clear();
  }
}

/** Failures are keyed by host and port, because the proxy sees nothing more of a URL. */
function hostAndPort(given: string): string {
  const url = URL.parse(given);
  return url ? `${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}` : given;
}
