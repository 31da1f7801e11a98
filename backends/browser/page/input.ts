import type { Locator } from "playwright-core";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import type { ActionContext } from "./action_context.ts";
import { playwrightReason } from "./errors.ts";
import { describeField, scrollView, submitUnlessEnterWould, validationErrorOf } from "./in_page.js";
import { locate, type Target } from "./refs.ts";

/** How long an element has to become visible, enabled and still. */
const READY_MS = 5000;
const MAX_LISTED_OPTIONS = 30;

const OBSTACLES: [logged: RegExp, why: string][] = [
  [/is not an <input>/, "it is not a field"],
  [/intercepts pointer events/, "another element covers it"],
  [/not enabled/, "it is disabled"],
  [/not editable/, "it is read-only or disabled"],
  [/not visible|outside of the viewport/, "it is not visible"],
  [/not stable/, "it keeps moving"],
];

type WaitOptions = { timeout: number; signal: AbortSignal };
type Field = ReturnType<typeof describeField>;

export function click(context: ActionContext, { target }: { target: Target }): Promise<void> {
  return onElement(context, target, async (element, wait) => {
    // A popup that closes itself on the click is gone before the click is confirmed.
    await element.click({ ...wait, noWaitAfter: true }).catch((error) => {
      if (!element.page().isClosed() || !element.page().context().browser()?.isConnected()) throw error;
    });
  });
}

/** Sets any kind of field. */
export function fill(
  context: ActionContext,
  { target, value }: { target: Target; value: string | boolean | string[] },
) {
  return onElement(context, target, async (element, wait) => {
    const field = await element.evaluate(describeField, undefined, wait);

    if (field.kind === "select") await selectOptions(element, field, [value].flat().map(String), wait);
    else if (field.kind === "toggle") await element.setChecked(asBoolean(value, target), wait);
    else if (Array.isArray(value)) throw new ToolError("invalid_arguments", `${target.name} takes text, not a list.`);
    else await element.fill(checkLength(String(value), field, target), wait);

    return { isSecret: field.kind === "password" };
  });
}

/** Submits the form of a field. Outside a form, that is Enter in the field. */
export function submit(context: ActionContext, { target }: { target: Target }): Promise<void> {
  return onElement(context, target, async (element, wait) => {
    if (await element.evaluate(submitUnlessEnterWould, undefined, wait)) return;

    await element.focus(wait);
    await press(context, { key: "Enter" });
  });
}

export function validationError(context: ActionContext, { target }: { target: Target }): Promise<string | undefined> {
  return onElement(context, target, (element, wait) => element.evaluate(validationErrorOf, undefined, wait));
}

export function select(
  context: ActionContext,
  { target, values }: { target: Target; values: string[] },
): Promise<string[]> {
  return onElement(context, target, async (element, wait) => {
    const field = await element.evaluate(describeField, undefined, wait);
    if (field.kind === "select") return await selectOptions(element, field, values, wait);

    const hint = "For a menu of the page's own making, click it and then the option.";
    throw new ToolError("invalid_arguments", `${target.name} is not a <select>. ${hint}`);
  });
}

export async function press({ tabs }: ActionContext, { key }: { key: string }): Promise<void> {
  const { page } = tabs.current;
  const keys = parseChord(key);

  try {
    await page.keyboard.press(keys.join("+"));
  } catch (error) {
    if (page.isClosed()) return;
    if (!/Unknown key/.test(playwrightReason(error))) throw error;
    if (/^\P{ASCII}$/u.test(key)) return await page.keyboard.insertText(key);

    // The keys before the unknown one are still down.
    for (const held of keys.slice(0, -1)) await page.keyboard.up(held).catch(() => {});
    const examples = "Enter, Tab, Escape, ArrowDown, a or Control+a";
    throw new ToolError("invalid_arguments", `${JSON.stringify(key)} is not a key. Name one such as ${examples}.`);
  }
}

export function scroll({ tabs }: ActionContext, { direction }: { direction: "up" | "down" }) {
  return tabs.current.page.evaluate(scrollView, direction === "up" ? -1 : 1);
}

async function onElement<Result>(
  { tabs, timeoutMs, signal }: ActionContext,
  target: Target,
  act: (element: Locator, wait: WaitOptions) => Promise<Result>,
): Promise<Result> {
  const tab = tabs.current;
  const element = await locate(tab, target);

  try {
    return await act(element, { timeout: Math.min(READY_MS, timeoutMs / 2), signal });
  } catch (error) {
    if (error instanceof ToolError || signal.aborted || /crashed/i.test(playwrightReason(error))) throw error;
    await locate(tab, target);

    const why = OBSTACLES.find(([logged]) => logged.test(messageOf(error)))?.[1];
    const reason = why ? `${why}. Call browser_snapshot to see the page as it is.` : playwrightReason(error);
    throw new ToolError("failed", `${target.name} cannot be used so: ${reason}`);
  }
}

/** Selects options by value, or else by label. */
function selectOptions(
  element: Locator,
  { options, multiple }: Field,
  wanted: string[],
  wait: WaitOptions,
): Promise<string[]> {
  if (wanted.length > 1 && !multiple) throw new ToolError("invalid_arguments", "This list takes only one option.");

  const chosen = wanted.map((text) => {
    const option = options.find(({ value }) => value === text) ?? options.find(({ label }) => label === text) ??
      options.find(({ label }) => label.toLowerCase() === text.trim().toLowerCase());
    if (option) return { index: options.indexOf(option) };

    const labels = options.slice(0, MAX_LISTED_OPTIONS).map(({ label }) => JSON.stringify(label.slice(0, 80)));
    const more = options.length > labels.length ? ` and ${options.length - labels.length} more` : "";
    throw new ToolError("not_found", `No option is ${JSON.stringify(text)}. There are: ${labels.join(", ")}${more}.`);
  });
  return element.selectOption(chosen, wait);
}

/** Rejects text that is too long for the field, which the browser would silently truncate. */
function checkLength(text: string, { maxLength }: Field, { name }: Target): string {
  if (maxLength < 0 || text.length <= maxLength) return text;
  throw new ToolError(
    "invalid_arguments",
    `${name} takes at most ${maxLength} characters, and this has ${text.length}.`,
  );
}

function asBoolean(value: unknown, { name }: Target): boolean {
  if (/^(true|on|yes|checked|1)$/i.test(String(value))) return true;
  if (/^(false|off|no|unchecked|0)$/i.test(String(value))) return false;
  throw new ToolError("invalid_arguments", `${name} is a checkbox or a radio button, which takes true or false.`);
}

const KEY_NAMES = `Alt ArrowDown ArrowLeft ArrowRight ArrowUp Backspace Control Delete End Enter Escape Home Insert Meta
  PageDown PageUp Shift Space Tab`.split(/\s+/);

const KEY_ALIASES = new Map([
  ...KEY_NAMES.map((name) => [name.toLowerCase(), name] as const),
  ...Object.entries({
    cmd: "Meta",
    command: "Meta",
    ctrl: "Control",
    del: "Delete",
    down: "ArrowDown",
    esc: "Escape",
    left: "ArrowLeft",
    option: "Alt",
    return: "Enter",
    right: "ArrowRight",
    up: "ArrowUp",
  }),
]);

/** Splits a chord such as `ctrl+a` into Playwright's key names. */
function parseChord(chord: string): string[] {
  return chord.split(/(?<=[^+])\+/).map((key) => KEY_ALIASES.get(key.toLowerCase()) ?? key.replace(/^f(?=\d)/, "F"));
}
