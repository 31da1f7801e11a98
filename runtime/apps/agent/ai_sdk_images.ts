import type { ModelMessage } from "ai";
import type { Display } from "../../runs/displays/display.ts";
import { imageParts, IMAGES_LABEL } from "./model.ts";
import { imagesAmong, RUN_TOOL } from "./model_view.ts";
import { listsImages } from "./result_images.ts";

/**
 * Adds a user message after each result that has images, for as many of the latest as one request can carry. A tool's
 * `toModelOutput` would not do: providers of chat completions send its images to the model as base64 text.
 */
export function withRunImages(messages: ModelMessage[], displaysOf: (runId: string) => Display[]): ModelMessage[] {
  const prepared = messages.filter((message) => !isAttachedByUs(message));
  const attached: Display[] = [];

  for (let at = prepared.length - 1; at >= 0; at--) {
    const images = imagesAmong(runsWithImagesIn(prepared[at]!).flatMap(displaysOf));
    if (images.length === 0) continue;
    if (attached.push(...images) > imagesAmong(attached).length) break;

    let after = at + 1;
    while (prepared[after]?.role === "tool") after++;
    prepared.splice(after, 0, { role: "user", content: imageParts(images) });
  }
  return prepared;
}

/** The SDK passes one step's messages on to the next. */
function isAttachedByUs({ role, content: [first] }: ModelMessage): boolean {
  return role === "user" && typeof first === "object" && first.type === "text" && first.text.startsWith(IMAGES_LABEL);
}

function runsWithImagesIn(message: ModelMessage): string[] {
  if (message.role !== "tool") return [];

  return message.content.flatMap((part) => {
    if (part.type !== "tool-result" || part.toolName !== RUN_TOOL || part.output.type !== "text") return [];
    const { value } = part.output;
    return listsImages(value) ? /"run_id":"([\w-]+)"/.exec(value)?.[1] ?? [] : [];
  });
}
