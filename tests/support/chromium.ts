import { findProgram } from "./programs.ts";

/** These stop Chromium's own background requests. */
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

export const CHROMIUM = findProgram("chromium");

/** It renders pages as Chromium does, but has no browser window around them to spend processor time on. */
const HEADLESS_SHELL = findProgram("chromium-headless-shell");

/** A headless browser that is closed with its `using`. */
export async function launchChromium() {
  const { chromium } = await import("playwright-core");
  return await chromium.launch({ executablePath: HEADLESS_SHELL ?? CHROMIUM, args: FLAGS });
}

/**
 * A page at `url` with storage of its own. `requests` has every URL that it asked for, and `complaints` every uncaught
 * error and console error, which is where a breach of the Content-Security-Policy shows.
 */
export async function openPage(browser, url, options = {}) {
  const page = await browser.newPage(options);
  const requests = [];
  const complaints = [];

  // Only a failing test waits this long.
  page.setDefaultTimeout(120_000);
  page.on("request", (request) => requests.push(request.url()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => {
    if (message.type() === "error") complaints.push(message.text());
  });

  await page.goto(url);
  return { page, requests, complaints, [Symbol.asyncDispose]: () => page.close() };
}
