import type { AriaNode } from "./page/aria_tree.ts";

const MAX_CHARS = { brief: 15_000, full: 200_000 };
const MAX_TEXT_CHARS = { brief: 300, full: 20_000 };
const MAX_URL_CHARS = 500;
const MAX_INDENT = 20;

const STATES = ["checked", "disabled", "expanded", "invalid", "level", "pressed", "required", "selected"] as const;

const CONTROLS = new Set(
  `button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio searchbox slider
  spinbutton switch tab textbox treeitem`.split(/\s+/),
);
const KEY_ROLES = new Set(["heading", "alert", "alertdialog", "dialog", "status"]);

const BLANK = "[The page shows no text and no controls. If it is a PDF, read it with web_extract.]";

interface Line {
  text: string;
  hasRef: boolean;
  /** Whether the line is kept when a page is too long to show in full. */
  isEssential: boolean;
}

export interface Outline {
  snapshot: string;
  element_count: number;
  truncated: boolean;
}

export function isControl({ role, cursor }: AriaNode): boolean {
  return CONTROLS.has(role) || cursor === "pointer";
}

/** Whether the node is only a container, with nothing of its own to show. */
export function isWrapper(node: AriaNode): boolean {
  return node.role === "generic" && !node.name && !isControl(node) && node.children !== undefined;
}

/** Renders an accessibility tree as indented text. If a brief outline is too long, prose is dropped before controls. */
export function outline(tree: AriaNode[], full: boolean): Outline {
  const size = full ? "full" : "brief";
  const all = Array.from(linesOf(tree, 0, size));
  if (all.length === 0) return { snapshot: BLANK, element_count: 0, truncated: false };

  let lines = linesThatFit(all, MAX_CHARS[size]);
  const truncated = lines.length < all.length;

  if (truncated && !full) {
    const opening = linesThatFit(all, MAX_CHARS.brief / 5);
    const essential = all.slice(opening.length).filter(({ isEssential }) => isEssential);
    lines = linesThatFit([...opening, ...essential], MAX_CHARS.brief);
  }

  const hint = full ? "Use browser_extract for the text." : "Use browser_snapshot with full, or browser_extract.";
  const note = truncated ? [`[${all.length - lines.length} of ${all.length} lines are left out. ${hint}]`] : [];
  return {
    snapshot: [...lines.map(({ text }) => text), ...note].join("\n"),
    element_count: lines.filter(({ hasRef }) => hasRef).length,
    truncated,
  };
}

function* linesOf(nodes: (AriaNode | string)[], depth: number, size: "brief" | "full"): Generator<Line> {
  for (const child of nodes) {
    const node = typeof child === "string" ? { role: "text", text: child } : child;

    if (isWrapper(node)) {
      yield* linesOf(node.children ?? [], depth, size);
      continue;
    }
    yield {
      text: `${"  ".repeat(Math.min(depth, MAX_INDENT))}- ${describe(node, size)}`,
      hasRef: node.ref !== undefined,
      isEssential: isControl(node) || KEY_ROLES.has(node.role),
    };
    yield* linesOf(node.children ?? [], depth + 1, size);
  }
}

function describe(node: AriaNode, size: "brief" | "full"): string {
  const { role, name, ref, text, placeholder, url } = node;
  const quoted = (text: string) => JSON.stringify(clipLine(text, MAX_TEXT_CHARS[size]));
  const states = STATES.filter((state) => node[state]);

  const head = [
    role,
    name && quoted(name),
    ...states.map((state) => node[state] === true ? `[${state}]` : `[${state}=${node[state]}]`),
    placeholder && `[placeholder=${quoted(placeholder)}]`,
    size === "full" && url && `[url=${clipLine(url, MAX_URL_CHARS)}]`,
    ref && `[ref=${ref}]`,
  ].filter(Boolean).join(" ");

  return text ? `${head}: ${clipLine(text, MAX_TEXT_CHARS[size])}` : head;
}

function clipLine(text: string, maxChars: number): string {
  const line = text.length > maxChars ? `${text.slice(0, maxChars)}…` : text;
  return line.replace(/\s+/g, " ").toWellFormed();
}

function linesThatFit(lines: Line[], maxChars: number): Line[] {
  let chars = 0;
  const end = lines.findIndex(({ text }) => (chars += text.length + 1) > maxChars);
  return end === -1 ? lines : lines.slice(0, end);
}
