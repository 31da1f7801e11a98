import { basename } from "node:path";
import { machineOf } from "../../backends/machine/machine.ts";
import type { Attachment } from "../../backends/messaging/messenger.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { MIB } from "../../runtime/lib/limits.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";

/** For all the files of a message, which are held in memory together. */
const MAX_BYTES = 100 * MIB;

export async function readAttachments(paths: readonly string[], context: ToolContext): Promise<Attachment[]> {
  const attachments: Attachment[] = [];
  let room = MAX_BYTES;

  for (const path of paths) {
    const files = machineOf(context.scope).files(context);
    const { bytes } = await files.read(path, { maxBytes: room + 1 }, { signal: context.signal });

    room -= bytes.length;
    if (room < 0) {
      const limit = `The files of one message may have ${MAX_BYTES / MIB} MiB in all`;
      throw new ToolError("limit_exceeded", `${limit}, and ${basename(path)} goes past that. Nothing was sent.`);
    }
    attachments.push({ name: basename(path), bytes: new Uint8Array(bytes) });
  }
  return attachments;
}
