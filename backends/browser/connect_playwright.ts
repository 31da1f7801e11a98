import type { Browser, BrowserContextOptions, ConnectOverCDPTransport } from "playwright-core";

export const CONTEXT_OPTIONS = {
  viewport: { width: 1280, height: 720 },
  acceptDownloads: false,
} satisfies BrowserContextOptions;

/**
 * Playwright is handed a connection and never starts a browser itself, which would have it install signal handlers and
 * hold the process open.
 */
export async function connectPlaywright(transport: ConnectOverCDPTransport): Promise<Browser> {
  const { chromium } = await import("playwright-core");

  // Nothing is ever saved, and without a folder for that it would make a temporary one.
  return await chromium.connectOverCDP(transport, { artifactsDir: "/nonexistent", timeout: 0 });
}
