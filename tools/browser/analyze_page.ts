import { join } from "node:path";
import type { BrowserLease } from "../../backends/browser/lease.ts";
import { isControl } from "../../backends/browser/outline.ts";
import type { AriaNode } from "../../backends/browser/page/aria_tree.ts";
import type { Mark } from "../../backends/browser/page/reading.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import { analyzeImage } from "../vision/analyze_image.ts";
import type { VisionDeps } from "../vision/config.ts";

const MAX_MARKS = 200;
const RETENTION_MS = 24 * 60 * 60 * 1000;

const MARKS_NOTE = "The red boxes are not part of the page: each numbers a control. Refer to number 5 as @e5.";

type Box = Omit<Mark, "label">;

export async function analyzePage(
  lease: BrowserLease,
  { question, annotate }: { question: string; annotate: boolean },
  { home, vision }: { home: string; vision: VisionDeps },
  context: ToolContext,
) {
  const view = annotate ? await lease.do("viewport", null) : undefined;
  const marks = view ? visibleControls(await lease.tree({ boxes: true }), view).take(MAX_MARKS).toArray() : [];
  const bytes = Uint8Array.fromBase64(await lease.do("screenshot", { fullPage: false, type: "png", marks }));

  const prompt = annotate ? `${question}\n\n${MARKS_NOTE}` : question;
  return {
    analysis: await analyzeImage(vision, { bytes, mediaType: "image/png" }, prompt, context),
    screenshot_path: await saveScreenshot(join(home, "cache", "screenshots"), bytes),
    ...annotate && { annotations: marks.map(({ label, ref, role, name }) => ({ label, ref, role, name })) },
  };
}

/** The controls whose center is in view. `frame` is the viewport of the frame that contains `nodes`. */
function* visibleControls(
  nodes: (AriaNode | string)[],
  frame: Box,
  outer: Box[] = [],
): Generator<Mark & { ref: string; role: string; name: string }> {
  const frames = [...outer, frame];

  for (const node of nodes) {
    if (typeof node === "string") continue;

    const { ref, role, name = "", children = [] } = node;
    const box = node.box && { ...node.box, x: node.box.x + frame.x, y: node.box.y + frame.y };

    if (ref && box && isControl(node) && frames.every((frame) => containsCenter(frame, box))) {
      yield { ...box, label: Number(ref.slice(1)), ref: `@${ref}`, role, name: name.slice(0, 200).toWellFormed() };
    }
    yield* role === "iframe" && box ? visibleControls(children, box, frames) : visibleControls(children, frame, outer);
  }
}

function containsCenter(frame: Box, box: Box): boolean {
  const [x, y] = [box.x + box.width / 2 - frame.x, box.y + box.height / 2 - frame.y];
  return x >= 0 && x < frame.width && y >= 0 && y < frame.height;
}

/** Saves a screenshot for the user, and removes those that are more than a day old. */
async function saveScreenshot(folder: string, bytes: Uint8Array): Promise<string> {
  await Deno.mkdir(folder, { recursive: true, mode: 0o700 });

  for await (const { name } of Deno.readDir(folder)) {
    const [, createdAt] = /^browser-(\d+)-/.exec(name) ?? [];
    if (Number(createdAt) < Date.now() - RETENTION_MS) await Deno.remove(join(folder, name)).catch(() => {});
  }

  const path = join(folder, `browser-${Date.now()}-${crypto.randomUUID().slice(0, 8)}.png`);
  await Deno.writeFile(path, bytes);
  return path;
}
