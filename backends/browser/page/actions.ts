import type { ActionContext } from "./action_context.ts";
import { readTree } from "./aria_tree.ts";
import { evaluate, sendCdp } from "./devtools.ts";
import { click, fill, press, scroll, select, submit, validationError } from "./input.ts";
import { back, navigate } from "./navigation.ts";
import { images, readHtml, screenshot, viewport } from "./reading.ts";

function answer({ dialogs }: ActionContext, args: { action: "accept" | "dismiss"; text?: string; id?: string }) {
  return dialogs.answer(args.action, args.text, args.id);
}

function readLog({ log }: ActionContext, { clear }: { clear: boolean }) {
  return log.read(clear);
}

/**
 * These can start navigations or requests, which are awaited. A dialog that they open is left for the caller to answer.
 */
export const INTERACTIONS = { navigate, back, click, fill, submit, select, press, scroll, evaluate, sendCdp, answer };

/** These leave a pending dialog open. Every other action dismisses it first. */
export const KEEPS_DIALOG = { readTree, readLog, answer };

/** Arguments and results are JSON data, as they may cross to another process. */
export const ACTIONS = { ...INTERACTIONS, ...KEEPS_DIALOG, readHtml, validationError, images, screenshot, viewport };

export type ActionName = keyof typeof ACTIONS;
export type Interruptible = keyof typeof INTERACTIONS | "readTree";
export type ArgsOf<Name extends ActionName> = Parameters<typeof ACTIONS[Name]> extends [ActionContext, infer Args]
  ? Args
  : null;
export type ResultOf<Name extends ActionName> = Awaited<ReturnType<typeof ACTIONS[Name]>>;
