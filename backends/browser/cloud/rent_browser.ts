import { untilAborted } from "../../../runtime/lib/async.ts";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import type { ToolGateway } from "../../tool_gateway/gateway.ts";

/** How long a cancelled open waits to release its session, in case the process is about to end. */
const GRACE_MS = 3000;
const RELEASE_MS = 10_000;

export interface CloudDeps {
  env: Environment;
  gateway: ToolGateway;
  /** Reach Browser Use through the Tool Gateway even if a key is set. The gateway does not offer Browserbase. */
  useGateway: boolean;
  /** Receives a warning if a session could not be released. */
  notify?: Notify;
}

/** Disposing of it releases the paid session, and never rejects. */
export interface CloudBrowser extends AsyncDisposable {
  /** The URL may hold a key, so never put it in a message. */
  cdpUrl: string;
}

export interface CloudProvider {
  title: string;
  /** It takes no signal, because an aborted request may still start a session, whose id would then be lost. */
  create(): Promise<{ id: string; cdpUrl: unknown }>;
  release(id: string, signal: AbortSignal): Promise<void>;
}

/** Starts a paid session, and releases it on failure, cancellation or disposal. */
export function rentBrowser(provider: CloudProvider, signal: AbortSignal, notify?: Notify): Promise<CloudBrowser> {
  const { title } = provider;

  async function release(id: string): Promise<void> {
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(new Error(`Nothing came for ${RELEASE_MS / 1000} s.`)), RELEASE_MS);

    const attempt = () =>
      provider.release(id, timeout.signal).catch((error) => {
        if (!(error instanceof ToolError && error.code === "not_found")) throw error;
      });

    try {
      await attempt().catch(attempt);
    } catch (error) {
      const message = `Session ${id} of ${title} was not released, and may run until it times out. ${messageOf(error)}`;
      notify?.({ level: "warning", message });
    } finally {
      clearTimeout(timer);
    }
  }

  async function rent(): Promise<CloudBrowser> {
    signal.throwIfAborted();
    const { id, cdpUrl } = await provider.create().catch((error) => {
      signal.throwIfAborted();
      throw error;
    });

    if (signal.aborted || !isCdpUrl(cdpUrl)) {
      await release(id);
      signal.throwIfAborted();
      throw new ToolError("failed", `The answer of ${title} is not as documented. It has no address of a browser.`);
    }

    let released: Promise<void> | undefined;
    return { cdpUrl, [Symbol.asyncDispose]: () => released ??= release(id) };
  }

  return untilAborted(rent(), signal, GRACE_MS);
}

function isCdpUrl(given: unknown): given is string {
  return typeof given === "string" && /^(ws|http)s?:$/.test(URL.parse(given)?.protocol ?? "");
}
