import { z } from "zod";
import { privateUrls } from "../http/config.ts";

export const BROWSER_BACKENDS = ["chromium-local", "cdp", "playwright-mcp", "browserbase", "browseruse"] as const;

export type BrowserBackend = typeof BROWSER_BACKENDS[number];

const seconds = z.number().positive().max(86_400);

export const browserConfig = z.strictObject({
  backend: z.enum(BROWSER_BACKENDS).optional().describe("Which browser the tools drive. By default, chromium-local."),
  executable_path: z.string().optional().describe("Chromium or Chrome, if it is not on PATH under a usual name."),
  sandbox: z.boolean().default(true).describe("Keep Chromium's own sandbox on. It is always off for root."),
  cdp_url: z.string().optional().describe("The debugging address of a running Chrome, such as http://127.0.0.1:9222."),
  cloud_provider: z.string().optional().describe("Hermes' spelling of backend: local, browserbase or browser-use."),
  use_gateway: z.boolean().default(false).describe("Reach Browser Use through the Tool Gateway."),
  allow_private_urls: privateUrls.describe("Like security.allow_private_urls, and added to it, for the browser alone."),
  command_timeout: seconds.default(30).describe("Seconds for one step, such as loading a page."),
  inactivity_timeout: seconds.default(120).describe("Seconds without a call, after which the pages are closed."),
}).prefault({});

export type BrowserConfig = z.output<typeof browserConfig>;
