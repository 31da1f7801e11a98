import { z } from "zod";
import type { UrlGuard } from "../../backends/http/url_guard.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import { type Browse, CHANGES, LOOKS, pageResult } from "./browse.ts";

interface Deps {
  guard: UrlGuard;
  isUsersBrowser(): boolean;
}

/** The tools that do what the browser's developer tools do. */
export function developerTools(browse: Browse, { guard, isUsersBrowser }: Deps): Tool[] {
  return [
    defineTool({
      name: "browser_console",
      description: "Read the page's console messages and uncaught errors; or, with expression, run JavaScript in it.",
      effects: CHANGES,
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

      intent: ({ expression }) => ({ effects: expression ? CHANGES : LOOKS }),

      run: ({ clear, expression }, context) =>
        browse(context, async (turn) => {
          if (expression) {
            const { value = null, type = "undefined" } = await turn.do("evaluate", { expression }) ?? {};
            return { result: value, result_type: type };
          }

          const { messages, errors } = await turn.do("readLog", { clear });
          const console_messages = [
            ...messages,
            ...turn.urlGuard.denials.map((text) => ({ type: "blocked", text })),
          ];
          if (clear) turn.urlGuard.forget();

          const totals = { total_messages: console_messages.length, total_errors: errors.length };
          return { console_messages, js_errors: errors, ...totals };
        }),
    }),

    defineTool({
      name: "browser_cdp",
      description: "Send a Chrome DevTools Protocol command to the page, for what no other browser tool does. " +
        "Commands that reach beyond the page are refused.",
      effects: CHANGES,
      input: z.strictObject({
        method: z.string().regex(/^\w+\.\w+$/, "Expected a name such as Page.getLayoutMetrics"),
        params: z.record(z.string(), z.unknown()).default({}),
        target_id: z.string().optional().describe("Another tab, as Target.getTargets lists it."),
        frame_id: z.string().optional().describe("A frame from another site."),
        timeout: z.number().positive().max(300).default(30).describe("In seconds."),
      }),
      output: pageResult.extend({ method: z.string(), result: z.unknown() }),

      run: ({ method, params, target_id: targetId, frame_id: frameId, timeout }, context) =>
        browse(context, async (turn) => {
          const { checkCdpCommand } = await import("./check_cdp_command.ts");
          await checkCdpCommand(method, params, { guard, isUsersBrowser: isUsersBrowser() }, context.signal);

          return { method, result: await turn.do("sendCdp", { method, params, targetId, frameId }, timeout) ?? null };
        }),
    }),
  ];
}
