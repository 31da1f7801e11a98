import type { Frame, Page } from "playwright-core";
import { resultWithin } from "../../../runtime/lib/async.ts";
import type { ActionContext } from "./action_context.ts";
import { documentInfo } from "./in_page.js";

const HIDDEN_PASSWORD = "••••••••";

/** Masking every occurrence of a shorter password would garble the page. */
const MIN_MASKED_CHARS = 4;
const FRAME_MS = 4000;

/** A node of Playwright's `ariaSnapshotJSON`. */
export interface AriaNode {
  role: string;
  name?: string;
  text?: string;
  children?: (AriaNode | string)[];
  ref?: string;
  /** Our addition. It distinguishes a frame's document from the previous one, whose refs Playwright may reuse. */
  document?: string;
  cursor?: "pointer";
  url?: string;
  placeholder?: string;
  /** Relative to the viewport of the node's own frame. */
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
  const timeout = await snapshotTimeout(page, Math.min(FRAME_MS, context.timeoutMs / 2));
  const tree = await snapshot(page, { boxes, signal: context.signal, timeout });

  await completeNodes(page, tree, page.mainFrame());
  return { tree, tab: id };
}

/**
 * A lazily loaded frame has no URL and never responds, so the snapshot then uses its whole timeout. That timeout can be
 * short once the other frames have responded, because only their first response is slow.
 */
async function snapshotTimeout(page: Page, fullMs: number): Promise<number> {
  const loaded = page.frames().filter((frame) => frame.url() !== "");
  if (loaded.length === page.frames().length) return fullMs;

  await resultWithin(fullMs / 2, Promise.allSettled(loaded.map((frame) => frame.locator(":root").count())));
  return Math.min(fullMs, FRAME_MS / 4);
}

/** On timeout, Playwright omits the frames that have not responded. It fails only if the page itself has not. */
async function snapshot(page: Page, options: { boxes: boolean; signal: AbortSignal; timeout: number }) {
  for (let { timeout } = options;; timeout *= 3) {
    // For a page, Playwright waits for a body. An SVG document has none, and neither does a truncated page.
    const hasBody = await page.evaluate("document.body !== null").catch(() => true);
    const root = hasBody ? page : page.locator(":root");

    try {
      return await root.ariaSnapshotJSON({ ...options, mode: "ai", timeout }) as unknown as AriaNode[];
    } catch (error) {
      if (!(error instanceof Error) || error.name !== "TimeoutError") throw error;
    }
  }
}

/** Adds document ids, resolves URLs and masks passwords in one frame's nodes, and then in its child frames. */
async function completeNodes(page: Page, tree: AriaNode["children"], frame?: Frame | null): Promise<void> {
  const nodes = Array.from(everyNode(tree, { intoFrames: false }));
  const info = frame ? await resultWithin(FRAME_MS, frame.evaluate(documentInfo).catch(() => undefined)) : undefined;
  const document = info?.id ?? crypto.randomUUID();

  for (const node of nodes) {
    if (node.ref) node.document = document;
    if (node.url !== undefined) node.url = URL.parse(node.url, info?.base)?.href ?? node.url;
  }
  hidePasswords(nodes, info?.passwords.map(normalizeText));

  await Promise.all(
    nodes.filter(({ role, children }) => role === "iframe" && children).map(async ({ ref, children }) => {
      const finding = page.locator(`aria-ref=${ref}`).elementHandle({ timeout: FRAME_MS });
      const inner = await finding.then(
        (element) => element?.contentFrame().finally(() => element.dispose()),
        () => null,
      );
      await completeNodes(page, children, inner);
    }),
  );
}

/**
 * Playwright shows a password field's value like any other, including in names derived from it. If the passwords are
 * unknown, every field's value is masked.
 */
function hidePasswords(nodes: AriaNode[], passwords: string[] | undefined): void {
  for (const field of nodes.filter(({ role }) => /^(textbox|searchbox|combobox)$/.test(role))) {
    if (field.text && (passwords?.includes(normalizeText(field.text)) ?? true)) field.text = HIDDEN_PASSWORD;
  }
  for (const password of passwords?.filter(({ length }) => length >= MIN_MASKED_CHARS) ?? []) {
    for (const node of nodes) node.name &&= node.name.replaceAll(password, HIDDEN_PASSWORD);
  }
}

function normalizeText(text: string): string {
  return text.replace(/[\u200b\u00ad]/g, "").replace(/\s+/g, " ").trim();
}
