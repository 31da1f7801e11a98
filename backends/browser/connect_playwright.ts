import type { Browser, BrowserContextOptions, ConnectOverCDPTransport } from "playwright-core";

export const CONTEXT_OPTIONS = {
  viewport: { width: 1280, height: 720 },
  acceptDownloads: false,
} satisfies BrowserContextOptions;

/**
 * Playwright is given a connection and never launches a browser itself, because it would then install signal handlers
 * and keep the process alive.
 */
export async function connectPlaywright(transport: ConnectOverCDPTransport): Promise<Browser> {
  const { chromium } = await import("playwright-core");

  // Nothing is ever saved, but without `artifactsDir` Playwright would create a temporary folder.
  return await chromium.connectOverCDP(transport, { artifactsDir: "/nonexistent", timeout: 0 });
}
