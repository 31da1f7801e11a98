import { Hono } from "hono/tiny";
import { z } from "zod";
import { ToolError } from "../runtime/lib/errors.ts";
import { parseJson } from "../runtime/lib/json.ts";
import type { Bridge, Caller } from "../runtime/runs/bridge.ts";
import { errorResponse } from "./error_response.ts";

const toolCall = z.object({ tool: z.string(), args: z.unknown().optional() });

/** Payloads travel beside the request and the response. Putting each in a body would be a fifth of the cost of a call. */
interface Passage {
  caller: Caller;
  payload: string;
  result?: string;
}

/** What `_call_tool` talks to. It listens on no socket: frames from a sandbox are handed to it in-process. */
export function createBridge(): Bridge {
  const app = new Hono<{ Bindings: Passage }>();
  const request = new Request("http://bridge/call", { method: "POST" });
  const answered = new Response(null, { status: 204 });

  app.post("/call", async (context) => {
    const call = toolCall.safeParse(parseJson(context.env.payload, { envelope: 1 }));
    if (!call.success) {
      throw new ToolError("invalid_arguments", "The first argument must be a tool's name, as a string.");
    }

    context.env.result = await context.env.caller.callTool(call.data.tool, call.data.args);
    return answered;
  });
  app.onError((error) => errorResponse(ToolError.from(error)));

  return async (payload, caller) => {
    const passage: Passage = { caller, payload };
    const response = await app.fetch(request, passage);

    return { ok: response.ok, body: passage.result ?? await response.text() };
  };
}
