import { Hono } from "hono/tiny";
import { ToolError } from "../runtime/lib/errors.ts";
import { parseJson } from "../runtime/lib/json.ts";
import type { Bridge, BridgedRun } from "../runtime/runs/bridge.ts";
import { errorResponse } from "./error_response.ts";

/** A script sends `{"tool":"name","args":...}`. This matches all that precedes the arguments, which may be absent. */
const FRAME_START = /^\{"tool":("[^"\\]*(?:\\.[^"\\]*)*")(?:,"args":|(?=\}$))/;

/** The HTTP app behind `_call_tool`. A request's body is the arguments, and the response's is the result. */
export function createBridgeApp(runs: ReadonlyMap<string, BridgedRun>): Hono {
  const app = new Hono();

  app.post("/runs/:run/calls/:call/tools/:tool", async ({ req }) => {
    const run = runs.get(req.param("run"));
    if (!run) throw new ToolError("not_found", "The run has ended.");

    const body = await req.raw.text();
    const args = body === "" ? undefined : parseJson(body);
    return new Response(await run.callTool(Number(req.param("call")), req.param("tool"), args));
  });

  // No URL can have "", "." or ".." as a segment, so calls to those names arrive here.
  app.notFound(() => errorResponse(new ToolError("unknown_tool", "No tool has that name.")));
  app.onError((error) => errorResponse(ToolError.from(error)));

  return app;
}

/** Turns the frames that scripts send into requests to the app, in-process. It listens on no socket. */
export function createBridge(): Bridge {
  const runs = new Map<string, BridgedRun>();
  const app = createBridgeApp(runs);
  let lastKey = 0;

  /** The host builds the URL, so nothing that a script sends can name another run. */
  function send(key: string, call: number, frame: string): Response | Promise<Response> {
    try {
      const { tool, args } = splitFrame(frame);
      const url = `http://bridge/runs/${key}/calls/${call}/tools/${encodeURIComponent(tool.toWellFormed())}`;
      return app.fetch(new Request(url, { method: "POST", body: args }));
    } catch (error) {
      return errorResponse(ToolError.from(error));
    }
  }

  return {
    connect(run) {
      // A run's id would not do as the key, because a replay has the same id as the run that it repeats.
      const key = String(++lastKey);
      runs.set(key, run);

      return {
        async call(id, frame) {
          const response = await send(key, id, frame);
          return { ok: response.ok, body: await response.text() };
        },
        [Symbol.dispose]: () => runs.delete(key),
      };
    },
  };
}

/** The arguments stay as text, so that they are parsed only once. */
function splitFrame(frame: string): { tool: string; args: string } {
  const [start, name] = FRAME_START.exec(frame) ?? [];
  if (!start || !name) {
    throw new ToolError("invalid_arguments", "The first argument must be a tool's name, as a string.");
  }

  return { tool: JSON.parse(name), args: frame.slice(start.length, -1) };
}
