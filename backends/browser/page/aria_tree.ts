import type { Page } from "playwright-core";
import { within } from "../within.ts";
import { baseUrl, documentId, passwordValues } from "./in_page.js";
import type { Stage } from "./stage.ts";

const HIDDEN_PASSWORD = "••••••••";

/** Hiding a shorter one wherever it occurs would garble the page. */
const MIN_SOUGHT_CHARS = 4;
const FRAME_MS = 2000;

/** A node of Playwright's `ariaSnapshotJSON`. */
export interface AriaNode {
  role: string;
  name?: string;
  text?: string;
  children?: (AriaNode | string)[];
  ref?: string;
  cursor?: "pointer";
  url?: string;
  baseURI?: string;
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

export function* everyNode(nodes: (AriaNode | string)[] = []): Generator<AriaNode> {
  for (const node of nodes) {
    if (typeof node === "string") continue;
    yield node;
    yield* everyNode(node.children);
  }
}

export async function readTree({ tabs, signal }: Stage, { boxes }: { boxes: boolean }) {
  const { id, page } = tabs.current;
  const tree = await page.ariaSnapshotJSON({ mode: "ai", boxes, signal }) as unknown as AriaNode[];
  const nodes = Array.from(everyNode(tree));

  const [documents, base] = await Promise.all([
    documentsOf(page, nodes),
    page.evaluate(baseUrl).catch(() => page.url()),
    hidePasswords(page, nodes),
  ]);
  makeLinksAbsolute(tree, base);
  return { tree, tab: id, documents };
}

/** The part of one of Playwright's refs that names its frame. */
export function frameOf(ref: string): string {
  return ref.replace(/e\d+$/, "");
}

function makeLinksAbsolute(nodes: AriaNode["children"] = [], base: string): void {
  for (const node of nodes) {
    if (typeof node === "string") continue;
    if (node.url !== undefined) node.url = URL.parse(node.url, base)?.href ?? node.url;
    makeLinksAbsolute(node.children, node.baseURI ?? base);
  }
}

/** By frame, something that tells its document from the last, whose refs Playwright may give out again. */
async function documentsOf(page: Page, nodes: AriaNode[]): Promise<Record<string, string>> {
  const samples = new Map(nodes.toReversed().flatMap(({ ref }) => ref ? [[frameOf(ref), ref]] : []));

  const found = Array.from(samples, async ([frame, ref]) => {
    const asking = page.locator(`aria-ref=${ref}`).evaluate(documentId, undefined, { timeout: FRAME_MS });
    return [frame, await asking.catch(() => crypto.randomUUID())];
  });
  return Object.fromEntries(await Promise.all(found));
}

/** Playwright gives a password field's value as it gives any other, and also in the names that are made from it. */
async function hidePasswords(page: Page, nodes: AriaNode[]): Promise<void> {
  const fields = nodes.filter(({ role, text }) => text && /^(textbox|searchbox|combobox)$/.test(role));
  if (fields.length === 0) return;

  const frames = page.frames().filter((frame) => frame.url() !== "");
  const found = await Promise.all(
    frames.map((frame) => within(FRAME_MS, frame.evaluate(passwordValues).catch(() => {}))),
  );
  const passwords = found.flatMap((values) => values ?? []).map(squeezed);

  // A frame that did not say may have any of them.
  const isUnsure = found.includes(undefined);
  for (const field of fields) {
    if (isUnsure || passwords.includes(squeezed(field.text ?? ""))) field.text = HIDDEN_PASSWORD;
  }
  for (const password of passwords.filter(({ length }) => length >= MIN_SOUGHT_CHARS)) {
    for (const node of nodes) node.name &&= node.name.replaceAll(password, HIDDEN_PASSWORD);
  }
}

/** As Playwright normalizes text. */
function squeezed(text: string): string {
  return text.replace(/[\u200b\u00ad]/g, "").replace(/\s+/g, " ").trim();
}
