import { ToolGateway } from "../../tool_gateway/gateway.ts";
import type { CloudBrowser, CloudDeps } from "./rent_browser.ts";

export type CloudBackend = "browserbase" | "browseruse";

/** Says what must be set before the backend can work, or returns `undefined` if it is ready. */
export function whyCloudUnavailable(
  backend: CloudBackend,
  { env, gateway, useGateway }: CloudDeps,
): string | undefined {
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
