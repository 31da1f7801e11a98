import type { MachineInfo } from "../../runtime/tool/machine_info.ts";
import { resolvePath } from "../file/paths.ts";

/** A line that is only `MEDIA:<path>`. `text_to_speech` may put a line before it that asks for a voice message. */
const MEDIA_LINE = /(?<=^|\n)(?:\[\[audio_as_voice\]\]\r?\n)?[ \t]*MEDIA:[ \t]*([^\s\0][^\r\n\0]*)(?:\r?\n|$)/g;

interface Given {
  message?: string;
  attachments?: string[];
}

/** The files to attach, as the caller spelled them. */
export function namedFiles({ message = "", attachments = [] }: Given): string[] {
  const unquoted = (path: string) => path.trim().replace(/^(["'`])(.+)\1$/, "$2");
  return [...Array.from(message.matchAll(MEDIA_LINE), ([, path = ""]) => unquoted(path)), ...attachments];
}

/** The text to send, and the absolute paths of the files to attach, each once. */
export function draftOf(given: Given, machine: MachineInfo): { text: string; paths: string[] } {
  const { message = "" } = given;
  const rest = message.replace(MEDIA_LINE, "");

  return {
    text: rest === message ? message : rest.trimEnd(),
    paths: [...new Set(namedFiles(given).map((path) => resolvePath(path, machine)))],
  };
}
