import type { Environment } from "../../runtime/lib/environment.ts";
import { expandHome } from "../../runtime/lib/paths.ts";
import { findProgram } from "../../runtime/process/find_program.ts";
import type { ToolGateway } from "../tool_gateway/gateway.ts";
import { whyCloudUnavailable } from "./cloud/mod.ts";
import type { BrowserBackend, BrowserConfig } from "./config.ts";

const USUAL_NAMES = [
  "chromium",
  "chromium-browser",
  "google-chrome",
  "google-chrome-stable",
  "chrome",
  "microsoft-edge",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
];

const HERMES_PROVIDERS = new Map<string, BrowserBackend>([
  ["local", "chromium-local"],
  ["browserbase", "browserbase"],
  ["browser-use", "browseruse"],
  ["browseruse", "browseruse"],
]);

export interface ChoiceDeps {
  config: BrowserConfig;
  env: Environment;
  gateway: ToolGateway;
}

export type BrowserChoice =
  | { backend: "chromium-local" | "playwright-mcp"; program: string }
  | { backend: "cdp"; url: string }
  | { backend: "browserbase" | "browseruse"; useGateway: boolean };

/**
 * Returns a function that chooses the browser from the settings, or says what is missing. It searches PATH only once.
 */
export function browserChooser({ config, env, gateway }: ChoiceDeps): () => BrowserChoice | { unavailable: string } {
  const { executable_path: given, cloud_provider: provider, use_gateway } = config;
  const url = config.cdp_url || env.BROWSER_CDP_URL;
  let searched: { program?: string } | undefined;

  function search(): string | undefined {
    for (const name of given ? [expandHome(given, env.HOME)] : USUAL_NAMES) {
      const program = findProgram(name, env);
      if (program) return program;
    }
  }

  function cloud(backend: "browserbase" | "browseruse", useGateway: boolean) {
    const unavailable = whyCloudUnavailable(backend, { env, gateway, useGateway });
    return unavailable ? { unavailable } : { backend, useGateway };
  }

  return () => {
    const backend = config.backend ?? (url ? "cdp" : HERMES_PROVIDERS.get(provider ?? ""));

    if (backend === "cdp") {
      if (url) return { backend, url };
      return { unavailable: "Start Chrome with --remote-debugging-port, and set browser.cdp_url to its address." };
    }
    if (backend === "browserbase" || backend === "browseruse") return cloud(backend, use_gateway);
    if (!backend && provider) {
      return { unavailable: `browser.cloud_provider "${provider}" is not supported. Choose a browser.backend.` };
    }
    if (!backend && use_gateway) return cloud("browseruse", true);

    const { program } = searched ??= { program: search() };
    if (program) return { backend: backend ?? "chromium-local", program };
    if (given) {
      return { unavailable: `browser.executable_path is "${given}", which is no program. Set it to Chromium's path.` };
    }
    if (!backend && gateway.isLoggedIn) return cloud("browseruse", true);

    return {
      unavailable: "Install Chromium or Chrome, set browser.executable_path, or choose another browser.backend.",
    };
  };
}
