import { z } from "zod";
import type { UrlGuard } from "../../backends/http/url_guard.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import { type Browse, pageResult, READ_EFFECTS, WRITE_EFFECTS } from "./browse.ts";

interface Deps {
  guard: UrlGuard;
  isUsersBrowser(): boolean;
}

export function developerTools(browse: Browse, { guard, isUsersBrowser }: Deps): Tool[] {
  return [
    defineTool({
      name: "browser_console",
      description: "Read the page's console messages and uncaught errors; or, with expression, run JavaScript in it.",
      effects: WRITE_EFFECTS,
      input: z.strictObject({
        clear: z.boolean().default(false).describe("Forget the messages once they are read."),
        expression: z.string().optional(),
      }),
      output: pageResult.extend({
        console_messages: z.array(z.object({ type: z.string(), text: z.string() })).optional(),
        js_errors: z.array(z.object({ message: z.string() })).optional(),
        total_messages: z.int().optional(),
        total_errors: z.int().optional(),
        result: z.unknown().optional().describe("The expression's value, as JSON data."),
        result_type: z.string().optional(),
      }),

      intent: ({ expression }) => ({ effects: expression ? WRITE_EFFECTS : READ_EFFECTS }),

      run: ({ clear, expression }, context) =>
        browse(context, async (lease) => {
          if (expression) {
            const { value = null, type = "undefined" } = await lease.do("evaluate", { expression }) ?? {};
            return { result: value, result_type: type };
          }

          const { messages, errors } = await lease.do("readLog", { clear });
          const console_messages = [
            ...messages,
            ...lease.urlGuard.denials.map((text) => ({ type: "blocked", text })),
          ];
          if (clear) lease.urlGuard.forget();

          const totals = { total_messages: console_messages.length, total_errors: errors.length };
          return { console_messages, js_errors: errors, ...totals };
        }),
    }),

    defineTool({
      name: "browser_cdp",
      description: "Send a Chrome DevTools Protocol command to the page, for what no other browser tool does. " +
        "Commands that reach beyond the page are refused.",
      effects: WRITE_EFFECTS,
      input: z.strictObject({
        method: z.string().regex(/^\w+\.\w+$/, "Expected a name such as Page.getLayoutMetrics"),
        params: z.record(z.string(), z.unknown()).default({}),
        target_id: z.string().optional().describe("Another tab, as Target.getTargets lists it."),
        frame_id: z.string().optional().describe("A frame from another site."),
        timeout: z.number().positive().max(300).default(30).describe("In seconds."),
      }),
      output: pageResult.extend({ method: z.string(), result: z.unknown() }),

      run: ({ method, params, target_id: targetId, frame_id: frameId, timeout }, context) =>
        browse(context, async (lease) => {
          await checkCdpCommand(method, params, { guard, isUsersBrowser: isUsersBrowser() }, context.signal);

          return { method, result: await lease.do("sendCdp", { method, params, targetId, frameId }, timeout) ?? null };
        }),
    }),
  ];
}

/**
 * The CDP commands that cannot reach a local file or another context, and use the network only through the page. Only
 * read-only domains are allowed whole, because Chromium gains methods with every release.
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

/** Not allowed in the user's own browser, where they reach every site's cookies or the browser's keyboard shortcuts. */
const ALLOWED_IN_OWN_CONTEXT: Readonly<Record<string, string>> = {
  Input: "dispatchKeyEvent",
  Network: "clearBrowserCookies deleteCookies getAllCookies getCookies setCookie setCookies",
};

/** Throws "denied" for a command that could bypass the URL guard or leave the scope's pages. */
async function checkCdpCommand(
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
