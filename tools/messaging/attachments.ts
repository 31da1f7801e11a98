import { basename } from "node:path";
import { machineOf } from "../../backends/machine/machine.ts";
import type { Attachment } from "../../backends/messaging/messenger.ts";
import { exactUtf8 } from "../../runtime/lib/encoding.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { MIB } from "../../runtime/lib/limits.ts";
import type { Secrets } from "../../runtime/lib/secrets.ts";
import type { MachineInfo } from "../../runtime/tool/machine_info.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import { resolvePath } from "../file/paths.ts";

/** A line that is only `MEDIA:<path>`. `text_to_speech` may put a line before it that asks for a voice message. */
const MEDIA_LINE = /(?<=^|\n)(?:\[\[audio_as_voice\]\]\r?\n)?[ \t]*MEDIA:[ \t]*([^\s\0][^\r\n\0]*)(?:\r?\n|$)/g;

interface MessageArguments {
  message?: string;
  attachments?: string[];
}

/** The files to attach, as the caller spelled them. */
export function namedFiles({ message = "", attachments = [] }: MessageArguments): string[] {
  const unquoted = (path: string) => path.trim().replace(/^(["'`])(.+)\1$/, "$2");
  return [...Array.from(message.matchAll(MEDIA_LINE), ([, path = ""]) => unquoted(path)), ...attachments];
}

/** The text to send, and the absolute paths of the files to attach, each once. */
export function parseMessage(given: MessageArguments, machine: MachineInfo): { text: string; paths: string[] } {
  const { message = "" } = given;
  const rest = message.replace(MEDIA_LINE, "");

  return {
    text: rest === message ? message : rest.trimEnd(),
    paths: [...new Set(namedFiles(given).map((path) => resolvePath(path, machine)))],
  };
}

/** The limit for all of a message's files together, since they are held in memory at once. */
const MAX_BYTES = 100 * MIB;

/** Secrets are masked in the files that are UTF-8 text. */
export async function readAttachments(
  paths: readonly string[],
  secrets: Secrets,
  context: ToolContext,
): Promise<Attachment[]> {
  const attachments: Attachment[] = [];
  let bytesLeft = MAX_BYTES;

  for (const path of paths) {
    const files = machineOf(context.scope).files(context);
    const { bytes } = await files.read(path, { maxBytes: bytesLeft + 1 }, { signal: context.signal });

    bytesLeft -= bytes.length;
    if (bytesLeft < 0) {
      const limit = `The files of one message may have ${MAX_BYTES / MIB} MiB in all`;
      throw new ToolError("limit_exceeded", `${limit}, and ${basename(path)} goes past that. Nothing was sent.`);
    }

    const text = bytes.includes(0) ? undefined : exactUtf8(bytes);
    const masked = secrets.mask(text);
    attachments.push({
      name: basename(path),
      bytes: masked === text ? new Uint8Array(bytes) : new TextEncoder().encode(masked),
    });
  }
  return attachments;
}
