import type { Environment } from "../../../runtime/lib/environment.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import { ToolGateway } from "../../tool_gateway/gateway.ts";

export type CloudBackend = "browserbase" | "browseruse";

export interface CloudDeps {
  env: Environment;
  gateway: ToolGateway;
  /** Browser Use goes through the Tool Gateway even if there is a key. The gateway has no Browserbase. */
  useGateway: boolean;
  /** Told of a session that could not be released. */
  notify?: Notify;
}

/** Disposing of it releases the paid session, and never rejects. */
export interface CloudBrowser extends AsyncDisposable {
  /** It may hold a key, so never quote it. */
  cdpUrl: string;
}

/** What must be set before the backend can work, if anything. */
export function cloudLacks(backend: CloudBackend, { env, gateway, useGateway }: CloudDeps): string | undefined {
  if (backend === "browserbase") {
    return env.BROWSERBASE_API_KEY ? undefined : "The browserbase backend needs a key. Set BROWSERBASE_API_KEY.";
  }

  if (gateway.isLoggedIn) return undefined;
  if (useGateway) return `browser.use_gateway is set. ${ToolGateway.ADVICE}`;
  if (env.BROWSER_USE_API_KEY) return undefined;
  return "The browseruse backend needs a key. Set BROWSER_USE_API_KEY, or log in to Nous Portal with `talaria model`.";
}

export async function openCloudBrowser(
  backend: CloudBackend,
  deps: CloudDeps,
  signal: AbortSignal,
): Promise<CloudBrowser> {
  const { rentBrowser } = await import("./rent_browser.ts");
  const provider = backend === "browserbase"
    ? (await import("./browserbase.ts")).browserbase(deps)
    : (await import("./browser_use.ts")).browserUse(deps);

  return await rentBrowser(provider, signal, deps.notify);
}
