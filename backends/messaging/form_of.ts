import type { Attachment } from "./messenger.ts";

/** A multipart form with one file, in the field `field`. */
export function formOf(field: string, { name, bytes }: Attachment, others: object = {}): FormData {
  const form = new FormData();

  for (const [other, value] of Object.entries(others)) form.set(other, `${value}`);
  form.set(field, new File([bytes], name));
  return form;
}
