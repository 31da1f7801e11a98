import { readTree } from "./aria_tree.ts";
import { evaluate, sendCdp } from "./devtools.ts";
import { click, fill, objection, press, scroll, select, submit } from "./input.ts";
import { back, navigate } from "./navigation.ts";
import { images, readHtml, screenshot, viewport } from "./reading.ts";
import type { Stage } from "./stage.ts";

function answer({ dialogs }: Stage, args: { action: "accept" | "dismiss"; text?: string; id?: string }) {
  return dialogs.answer(args.action, args.text, args.id);
}

function readLog({ log }: Stage, { clear }: { clear: boolean }) {
  return log.read(clear);
}

/** These may set something off, which is then waited for. A question that they raise waits for an answer. */
export const ACTS = { navigate, back, click, fill, submit, select, press, scroll, evaluate, sendCdp, answer };

/** These leave a dialog that waits alone. Every other action dismisses it first. */
export const PATIENT = { readTree, readLog, answer };

/** Arguments and results are JSON data, as they may cross to another process. */
export const ACTIONS = { ...ACTS, ...PATIENT, readHtml, objection, images, screenshot, viewport };

export type ActionName = keyof typeof ACTIONS;
export type Interruptible = keyof typeof ACTS | "readTree";
export type ArgsOf<Name extends ActionName> = Parameters<typeof ACTIONS[Name]> extends [Stage, infer Args] ? Args
  : null;
export type ResultOf<Name extends ActionName> = Awaited<ReturnType<typeof ACTIONS[Name]>>;
