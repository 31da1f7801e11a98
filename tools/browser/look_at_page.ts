import { join } from "node:path";
import type { BrowserLease } from "../../backends/browser/lease.ts";
import { isControl } from "../../backends/browser/outline.ts";
import type { AriaNode } from "../../backends/browser/page/aria_tree.ts";
import type { Mark } from "../../backends/browser/page/reading.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import type { Vision } from "../vision/config.ts";
import { lookAt } from "../vision/look_at.ts";

const MAX_MARKS = 200;
const KEPT_MS = 24 * 60 * 60 * 1000;

const ABOUT_MARKS = "The red boxes are not part of the page: each numbers a control. Refer to number 5 as @e5.";

type Box = Omit<Mark, "label">;

export async function lookAtPage(
  turn: BrowserLease,
  { question, annotate }: { question: string; annotate: boolean },
  { home, vision }: { home: string; vision: Vision },
  context: ToolContext,
) {
  const view = annotate ? await turn.do("viewport", null) : undefined;
  const marks = view ? controlsIn(await turn.tree({ boxes: true }), view).take(MAX_MARKS).toArray() : [];
  const bytes = Uint8Array.fromBase64(await turn.do("screenshot", { fullPage: false, type: "png", marks }));

  const asked = annotate ? `${question}\n\n${ABOUT_MARKS}` : question;
  return {
    analysis: await lookAt(vision, { bytes, mediaType: "image/png" }, asked, context),
    screenshot_path: await keep(join(home, "cache", "screenshots"), bytes),
    ...annotate && { annotations: marks.map(({ label, ref, role, name }) => ({ label, ref, role, name })) },
  };
}

/** Those whose middle is in view. `frame` is where the viewport of the nodes' own frame lies. */
function* controlsIn(
  nodes: (AriaNode | string)[],
  frame: Box,
  outer: Box[] = [],
): Generator<Mark & { ref: string; role: string; name: string }> {
  const frames = [...outer, frame];

  for (const node of nodes) {
    if (typeof node === "string") continue;

    const { ref, role, name = "", children = [] } = node;
    const box = node.box && { ...node.box, x: node.box.x + frame.x, y: node.box.y + frame.y };

    if (ref && box && isControl(node) && frames.every((frame) => hasMiddleOf(frame, box))) {
      yield { ...box, label: Number(ref.slice(1)), ref: `@${ref}`, role, name: name.slice(0, 200).toWellFormed() };
    }
    yield* role === "iframe" && box ? controlsIn(children, box, frames) : controlsIn(children, frame, outer);
  }
}

function hasMiddleOf(frame: Box, box: Box): boolean {
  const [x, y] = [box.x + box.width / 2 - frame.x, box.y + box.height / 2 - frame.y];
  return x >= 0 && x < frame.width && y >= 0 && y < frame.height;
}

/** Saves a picture for the user to look at, and removes those of more than a day ago. */
async function keep(folder: string, bytes: Uint8Array): Promise<string> {
  await Deno.mkdir(folder, { recursive: true, mode: 0o700 });

  for await (const { name } of Deno.readDir(folder)) {
    const [, made] = /^browser-(\d+)-/.exec(name) ?? [];
    if (Number(made) < Date.now() - KEPT_MS) await Deno.remove(join(folder, name)).catch(() => {});
  }

  const path = join(folder, `browser-${Date.now()}-${crypto.randomUUID().slice(0, 8)}.png`);
  await Deno.writeFile(path, bytes);
  return path;
}
