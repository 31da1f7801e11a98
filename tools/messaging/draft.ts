import type { Site } from "../../runtime/site.ts";
import { resolvePath } from "../file/paths.ts";

/** A line that is only `MEDIA:<path>`. `text_to_speech` may put a line before it that asks for a voice message. */
const MEDIA_LINE = /(?<=^|\n)(?:\[\[audio_as_voice\]\]\r?\n)?[ \t]*MEDIA:[ \t]*([^\s\0][^\r\n\0]*)(?:\r?\n|$)/g;

/** The text to send, and the absolute paths of the files to attach, each once. */
export function draftOf(
  { message = "", attachments = [] }: { message?: string; attachments?: string[] },
  site: Site,
): { text: string; paths: string[] } {
  const named = Array.from(
    message.matchAll(MEDIA_LINE),
    ([, path = ""]) => path.trim().replace(/^(["'`])(.+)\1$/, "$2"),
  );

  return {
    text: named.length > 0 ? message.replace(MEDIA_LINE, "").trimEnd() : message,
    paths: [...new Set([...named, ...attachments].map((path) => resolvePath(path, site)))],
  };
}
