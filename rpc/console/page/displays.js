/** @import { Display } from "./api_types.d.ts" */

import { ansiText } from "./ansi.js";
import { element } from "./elements.js";
import { clip } from "./format.js";

const MAX_TEXT_CHARS = 100_000;

/** @type {Record<string, string>} */
const EXTENSIONS = { "jpeg": "jpg", "svg+xml": "svg", "mpeg": "mp3", "plain": "txt", "markdown": "md" };

/**
 * A run's displays. A script chose their content, so none of it may run here. An SVG is loaded only as an image, and
 * HTML only in a frame whose sandbox allows nothing. Both come from `data:` URLs, which do not have the page's origin.
 * @param {Display[]} displays
 */
export function displayFigures(displays) {
  return displays.map((display) => {
    const link = element("a", "", display.name);
    link.href = `data:application/octet-stream;base64,${display.data}`;
    link.download = fileNameOf(display);

    return element("figure", "display labelled", element("figcaption", "", link), ...contentOf(display));
  });
}

/**
 * The extension always fits the content, so that a script cannot have its text saved as a program.
 * @param {Display} display
 */
function fileNameOf({ mime_type, name }) {
  const [, subtype = ""] = mime_type.split("/");
  const ending = `.${EXTENSIONS[subtype] ?? subtype}`;
  return name.endsWith(ending) ? name : name + ending;
}

/** @param {Display} display */
function contentOf({ mime_type, data, name }) {
  if (mime_type.startsWith("image/")) {
    return [Object.assign(element("img", ""), { alt: name, src: `data:${mime_type};base64,${data}` })];
  }

  if (mime_type === "text/html") {
    const frame = element("iframe", "");
    frame.setAttribute("sandbox", "");
    return [Object.assign(frame, { title: name, src: `data:text/html;charset=utf-8;base64,${data}` })];
  }

  if (!mime_type.startsWith("text/") && mime_type !== "application/json") return [];
  const bytes = Uint8Array.from(atob(data), (char) => char.charCodeAt(0));
  return [element("pre", "", ansiText(clip(new TextDecoder().decode(bytes), MAX_TEXT_CHARS)))];
}
