import type { CDPSession } from "playwright-core";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { sentence } from "../../http/failure_text.ts";
import type { ActionContext } from "./action_context.ts";
import { playwrightReason } from "./errors.ts";
import { toJson } from "./in_page.js";
import type { Tab } from "./tabs.ts";

const MAX_RESULT_CHARS = 8 * MIB;
const OBJECT_GROUP = "talaria";

interface Evaluated {
  result: { type: string; subtype?: string; value?: unknown; description?: string; objectId?: string };
  exceptionDetails?: { text: string; exception?: Evaluated["result"] };
}

/** Evaluates as the DevTools console does: statements, `await` and redeclaring a name are all allowed. */
export async function evaluate({ tabs }: ActionContext, { expression }: { expression: string }) {
  const cdp = await tabs.current.cdp;

  try {
    const options = { expression, replMode: true, userGesture: true, objectGroup: OBJECT_GROUP };
    let result = resultOf(await cdp.send("Runtime.evaluate", options));
    if (result.subtype === "promise") {
      result = resultOf(await cdp.send("Runtime.awaitPromise", { promiseObjectId: result.objectId! }));
    }

    const type = result.subtype === "array" || result.subtype === "null" ? result.subtype : result.type;
    if (!result.objectId) return { value: checkSize(result.value ?? result.description ?? null), type };

    const call = { functionDeclaration: String(toJson), arguments: [{ value: MAX_RESULT_CHARS }] };
    const { value = "null" } = resultOf(
      await cdp.send("Runtime.callFunctionOn", { ...call, objectId: result.objectId }),
    );
    if (String(value).length > MAX_RESULT_CHARS) throw tooLarge();
    return { value: JSON.parse(String(value)) as unknown, type };
  } finally {
    cdp.send("Runtime.releaseObjectGroup", { objectGroup: OBJECT_GROUP }).catch(() => {});
  }
}

/** Sends a CDP command to one of the context's own tabs. The caller decides which methods are allowed. */
export async function sendCdp(
  { tabs }: ActionContext,
  { method, params, targetId, frameId }: { method: string; params: object; targetId?: string; frameId?: string },
): Promise<unknown> {
  const targets = () =>
    Promise.all(tabs.all.map(async ({ cdp }) => (await (await cdp).send("Target.getTargetInfo")).targetInfo));
  if (method === "Target.getTargets") return { targetInfos: await targets() };

  const open = tabs.all;
  const tab = targetId ? open[(await targets()).findIndex((info) => info.targetId === targetId)] : tabs.current;
  if (!tab) {
    throw new ToolError("not_found", "No tab of this session has that target_id. Target.getTargets lists them.");
  }

  const own = await tab.cdp;
  const cdp = frameId ? await sessionOf(tab, frameId) : own;

  try {
    return checkSize(await cdp.send(method as never, params as never));
  } catch (error) {
    if (!/^Protocol error/.test(playwrightReason(error))) throw error;
    throw new ToolError("failed", playwrightReason(error));
  } finally {
    if (cdp !== own) cdp.detach().catch(() => {});
  }
}

/** Only a frame in a process of its own has a session. */
async function sessionOf({ page }: Tab, frameId: string): Promise<CDPSession> {
  for (const frame of page.frames()) {
    const cdp = await page.context().newCDPSession(frame).catch(() => undefined);
    const tree = (await cdp?.send("Page.getFrameTree"))?.frameTree;

    if (cdp && tree?.frame.id === frameId) return cdp;
    await cdp?.detach();
  }
  throw new ToolError(
    "not_found",
    "No frame from another site has that frame_id; DOM.getDocument gives the ids. For other frames, leave it out.",
  );
}

function resultOf({ result, exceptionDetails }: Evaluated): Evaluated["result"] {
  if (!exceptionDetails) return result;

  const { exception, text } = exceptionDetails;
  const [summary = ""] = String(exception?.description ?? exception?.value ?? text).split("\n    at ", 1);
  throw new ToolError("failed", `The expression threw ${sentence(summary)}`);
}

function checkSize(value: unknown): unknown {
  if (JSON.stringify(value).length > MAX_RESULT_CHARS) throw tooLarge();
  return value;
}

function tooLarge(): ToolError {
  return new ToolError("limit_exceeded", `The result is larger than ${MAX_RESULT_CHARS / MIB} MiB. Ask for less.`);
}
