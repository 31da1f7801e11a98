import { Hono } from "hono/tiny";
import { z } from "zod";
import { parseJson } from "../runtime/json.ts";
import type { Bridge, Caller } from "../runtime/runs/bridge.ts";
import { ToolError } from "../runtime/tool_error.ts";
import { errorResponse } from "./error_response.ts";

const toolCall = z.object({ tool: z.string(), args: z.unknown().optional() });

/** What `_call_tool` talks to. It listens on no socket: frames from a sandbox are handed to it in-process. */
export function createBridge(): Bridge {
  const app = new Hono<{ Bindings: { caller: Caller; payload: string } }>();

  app.post("/call", async (context) => {
    const call = toolCall.safeParse(parseJson(context.env.payload, { envelope: 1 }));
    if (!call.success) {
      throw new ToolError("invalid_arguments", "The first argument must be a tool's name, as a string.");
    }

    return new Response(await context.env.caller.callTool(call.data.tool, call.data.args));
  });
  app.onError((error) => errorResponse(ToolError.from(error)));

  // Making a Request around each payload, and reading it out again, would be a tenth of the cost of a call.
  const request = new Request("http://bridge/call", { method: "POST" });

  return async (payload, caller) => {
    const response = await app.fetch(request, { caller, payload });
    return { ok: response.ok, body: await response.text() };
  };
}
