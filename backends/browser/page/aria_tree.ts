import type { Frame, Page } from "playwright-core";
import { resultWithin } from "../result_within.ts";
import type { ActionContext } from "./action_context.ts";
import { documentFacts } from "./in_page.js";

const HIDDEN_PASSWORD = "••••••••";

/** Hiding a shorter one wherever it occurs would garble the page. */
const MIN_SOUGHT_CHARS = 4;
const FRAME_MS = 4000;

/** A node of Playwright's `ariaSnapshotJSON`. */
export interface AriaNode {
  role: string;
  name?: string;
  text?: string;
  children?: (AriaNode | string)[];
  ref?: string;
  /** Added here. It tells a frame's document from the last one, whose refs Playwright may give out again. */
  document?: string;
  cursor?: "pointer";
  url?: string;
  placeholder?: string;
  /** In the viewport of its own frame. */
  box?: { x: number; y: number; width: number; height: number };
  checked?: boolean | "mixed";
  pressed?: boolean | "mixed";
  invalid?: boolean | string;
  level?: number;
  disabled?: boolean;
  expanded?: boolean;
  required?: boolean;
  selected?: boolean;
}

export function* everyNode(nodes: AriaNode["children"] = [], { intoFrames = true } = {}): Generator<AriaNode> {
  for (const node of nodes) {
    if (typeof node === "string") continue;

    yield node;
    if (intoFrames || node.role !== "iframe") yield* everyNode(node.children, { intoFrames });
  }
}

export async function readTree(context: ActionContext, { boxes }: { boxes: boolean }) {
  const { id, page } = context.tabs.current;
  const timeout = await patienceFor(page, Math.min(FRAME_MS, context.timeoutMs / 2));
  const tree = await snapshot(page, { boxes, signal: context.signal, timeout });

  await finish(page, tree, page.mainFrame());
  return { tree, tab: id };
}

/**
 * A frame that loads lazily has no URL and will not answer, so the snapshot then takes all the time that it is given.
 * That can be short once the other frames have answered something, as only their first answer is slow.
 */
async function patienceFor(page: Page, fullMs: number): Promise<number> {
  const loaded = page.frames().filter((frame) => frame.url() !== "");
  if (loaded.length === page.frames().length) return fullMs;

  await resultWithin(fullMs / 2, Promise.allSettled(loaded.map((frame) => frame.locator(":root").count())));
  return Math.min(fullMs, FRAME_MS / 4);
}

/** When its time is up, Playwright leaves out the frames that have not answered. It fails only if the page has not. */
async function snapshot(page: Page, options: { boxes: boolean; signal: AbortSignal; timeout: number }) {
  for (let { timeout } = options;; timeout *= 3) {
    // For a page, Playwright waits for its body. An SVG drawing has none, nor has a page that was cut short.
    const hasBody = await page.evaluate("document.body !== null").catch(() => true);
    const root = hasBody ? page : page.locator(":root");

    try {
      return await root.ariaSnapshotJSON({ ...options, mode: "ai", timeout }) as unknown as AriaNode[];
    } catch (error) {
      if (!(error instanceof Error) || error.name !== "TimeoutError") throw error;
    }
  }
}

/** Completes the nodes of one frame with what its document says, and then those of the frames inside it. */
async function finish(page: Page, tree: AriaNode["children"], frame?: Frame | null): Promise<void> {
  const nodes = Array.from(everyNode(tree, { intoFrames: false }));
  const facts = frame ? await resultWithin(FRAME_MS, frame.evaluate(documentFacts).catch(() => undefined)) : undefined;
  const document = facts?.id ?? crypto.randomUUID();

  for (const node of nodes) {
    if (node.ref) node.document = document;
    if (node.url !== undefined) node.url = URL.parse(node.url, facts?.base)?.href ?? node.url;
  }
  hidePasswords(nodes, facts?.passwords.map(squeezed));

  await Promise.all(
    nodes.filter(({ role, children }) => role === "iframe" && children).map(async ({ ref, children }) => {
      const finding = page.locator(`aria-ref=${ref}`).elementHandle({ timeout: FRAME_MS });
      const inner = await finding.then(
        (element) => element?.contentFrame().finally(() => element.dispose()),
        () => null,
      );
      await finish(page, children, inner);
    }),
  );
}

/**
 * Playwright gives a password field's value as it gives any other, and also in the names that are made from it. If the
 * passwords are not known, any value may be one.
 */
function hidePasswords(nodes: AriaNode[], passwords: string[] | undefined): void {
  for (const field of nodes.filter(({ role }) => /^(textbox|searchbox|combobox)$/.test(role))) {
    if (field.text && (passwords?.includes(squeezed(field.text)) ?? true)) field.text = HIDDEN_PASSWORD;
  }
  for (const password of passwords?.filter(({ length }) => length >= MIN_SOUGHT_CHARS) ?? []) {
    for (const node of nodes) node.name &&= node.name.replaceAll(password, HIDDEN_PASSWORD);
  }
}

/** As Playwright normalizes text. */
function squeezed(text: string): string {
  return text.replace(/[\u200b\u00ad]/g, "").replace(/\s+/g, " ").trim();
}
