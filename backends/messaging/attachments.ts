import { ToolError } from "../../runtime/lib/errors.ts";
import { MIB } from "../../runtime/lib/limits.ts";
import type { Attachment } from "./messenger.ts";

/** Rejects files that the platform would reject, so that no message is half sent. Most platforms reject empty files. */
export function checkAttachments(
  title: string,
  attachments: readonly Attachment[],
  { maxBytes, minBytes = 1 }: { maxBytes: number; minBytes?: number },
): void {
  for (const { name, bytes: { length } } of attachments) {
    if (length > maxBytes) {
      const limit = `${title} takes files of up to ${maxBytes / MIB} MiB`;
      throw new ToolError("limit_exceeded", `${limit}, and ${name} has ${length} bytes. Nothing was sent.`);
    }
    if (length < minBytes) {
      const problem = length === 0 ? "is empty" : `is smaller than ${minBytes} bytes`;
      throw new ToolError("invalid_arguments", `${name} ${problem}, which ${title} refuses. Nothing was sent.`);
    }
  }
}

/** A multipart form with one file, in the field `field`. */
export function formOf(field: string, { name, bytes }: Attachment, others: object = {}): FormData {
  const form = new FormData();

  for (const [other, value] of Object.entries(others)) form.set(other, `${value}`);
  form.set(field, new File([bytes], name));
  return form;
}
