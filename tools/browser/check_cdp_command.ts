import type { UrlGuard } from "../../backends/http/url_guard.ts";
import { ToolError } from "../../runtime/lib/errors.ts";

/**
 * What cannot reach a local file, another context, or the network but through the page. Only domains that merely look
 * are allowed whole, since Chromium gains methods with every release.
 */
const ALLOWED: Readonly<Record<string, string>> = {
  Accessibility: "*",
  Browser: "getVersion",
  CSS: `enable disable getBackgroundColors getComputedStyleForNode getInlineStylesForNode getMatchedStylesForNode
    getMediaQueries getPlatformFontsForNode forcePseudoState`,
  DOM: `enable disable describeNode discardSearchResults focus getAttributes getBoxModel getContentQuads getDocument
    getFrameOwner getNodeForLocation getOuterHTML getSearchResults performSearch querySelector querySelectorAll
    removeAttribute removeNode requestNode resolveNode scrollIntoViewIfNeeded setAttributeValue setNodeValue
    setOuterHTML`,
  DOMSnapshot: "*",
  Emulation: `clearDeviceMetricsOverride clearGeolocationOverride setCPUThrottlingRate setDeviceMetricsOverride
    setEmulatedMedia setEmulatedVisionDeficiency setGeolocationOverride setLocaleOverride setPageScaleFactor
    setTimezoneOverride setTouchEmulationEnabled setUserAgentOverride`,
  Input: "dispatchMouseEvent dispatchTouchEvent insertText synthesizeScrollGesture synthesizeTapGesture",
  Network: "enable disable emulateNetworkConditions setCacheDisabled setExtraHTTPHeaders setUserAgentOverride",
  Page: `enable addScriptToEvaluateOnNewDocument captureScreenshot captureSnapshot getFrameTree getLayoutMetrics
    getNavigationHistory navigate printToPDF reload removeScriptToEvaluateOnNewDocument stopLoading`,
  Performance: "*",
  Runtime: "enable disable awaitPromise callFunctionOn evaluate getHeapUsage getProperties releaseObject",
  Target: "getTargets",
};

/** In the user's own browser, these reach every site's logins, or the browser's own shortcuts. */
const ALLOWED_IN_OWN_CONTEXT: Readonly<Record<string, string>> = {
  Input: "dispatchKeyEvent",
  Network: "clearBrowserCookies deleteCookies getAllCookies getCookies setCookie setCookies",
};

/** Throws the `ToolError` "denied" for a command that could get round the URL guard, or leave the scope's pages. */
export async function checkCdpCommand(
  method: string,
  params: Record<string, unknown>,
  { guard, isUsersBrowser }: { guard: UrlGuard; isUsersBrowser: boolean },
  signal: AbortSignal,
): Promise<void> {
  const [domain = "", name = ""] = method.split(".");
  const tables = isUsersBrowser ? [ALLOWED] : [ALLOWED, ALLOWED_IN_OWN_CONTEXT];
  const names = tables.flatMap((table) => Object.hasOwn(table, domain) ? table[domain]!.split(/\s+/) : []);

  if (!names.includes(name) && !names.includes("*")) {
    const others = names.length > 0
      ? `Of ${domain}, these are: ${names.join(", ")}.`
      : `Parts of these domains are: ${Object.keys(ALLOWED).join(", ")}.`;
    throw new ToolError("denied", `${method} is not allowed, as it could reach beyond this page. ${others}`);
  }

  if (method === "Page.navigate") await guard.resolve(String(params.url), signal);
}
