import { BYTE_ORDER_MARKS, detectEncoding, type NamedEncoding, UTF8 } from "../../../runtime/lib/encoding.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { BOM, encodeText, fileDecoder, keepsBytes } from "../encoding.ts";
import { endsLinesWithCr, hasTooManyLines, MAX_SPLIT_LINES } from "../lines.ts";
import { applyReplacement } from "./apply_replacement.ts";
import { applyUnifiedHunks } from "./apply_unified_hunks.ts";
import { applyV4aHunks } from "./apply_v4a_hunks.ts";
import { MismatchError } from "./mismatch_error.ts";
import { type Edit, linesBefore } from "./operation.ts";

interface EditedFile {
  /** What errors call the file. */
  name: string;
  /** Absent for a new file. */
  bytes?: Uint8Array;
  named?: NamedEncoding;
}

/** Edits a file's text, and gives it back in the encoding that it came in. */
export async function editBytes({ name, bytes, named }: EditedFile, edit: Edit): Promise<Uint8Array> {
  if (!bytes) return await encodeText(editText(name, "", edit), named ?? UTF8);

  const encoding = detectEncoding(bytes, named);
  if (!encoding) {
    const advice = `Replace it with write_file; or, if it is text after all, name its character set in encoding.`;
    throw new ToolError("failed", `${name} is binary, so it cannot be patched. ${advice}`);
  }

  const decode = await fileDecoder(name, encoding);
  const text = decode(bytes, true);
  if (hasTooManyLines(text)) {
    throw new ToolError("limit_exceeded", `${name} has over ${MAX_SPLIT_LINES} lines. Edit it from the terminal.`);
  }

  if (!BYTE_ORDER_MARKS.has(encoding.charset) && !await keepsBytes(text, encoding, bytes)) {
    throw new ToolError("failed", `Saving ${name} as ${encoding.charset} would alter other text. Use write_file.`);
  }

  if (encoding.bom && expectsBom(edit)) {
    return await encodeText(editText(name, BOM + text, edit), { ...encoding, bom: false });
  }
  return await encodeText(editText(name, text, edit), encoding);
}

/** Whether a deletion's edit left nothing but, at most, a byte order mark. */
export function holdsNoText(bytes: Uint8Array): boolean {
  return bytes.length === 0 || BYTE_ORDER_MARKS.values().some((mark) => sameBytes(bytes, Uint8Array.from(mark)));
}

export function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && a.every((byte, at) => byte === b[at]);
}

/** To git, the byte order mark is part of the first line. */
function expectsBom(edit: Edit): boolean {
  const first = edit.format === "replace" ? edit.old : linesBefore(edit.hunks[0]?.lines ?? [])[0];
  return first?.startsWith(BOM) ?? false;
}

function editText(name: string, text: string, edit: Edit): string {
  try {
    return endsLinesWithCr(text) ? editCrText(text, edit) : apply(text, edit);
  } catch (error) {
    if (!(error instanceof MismatchError)) throw error;
    throw new ToolError("failed", `${name}: ${error.message} No file was changed.`);
  }
}

function editCrText(text: string, edit: Edit): string {
  // An edit that spells out the carriage returns, as git's does, takes the file for a single line.
  const expected = edit.format === "replace" ? [edit.old] : edit.hunks.flatMap(({ lines }) => linesBefore(lines));
  if (expected.some((line) => /\r(?!\n)/.test(line))) return apply(text, edit);

  return apply(text.replaceAll("\r", "\n"), edit).replaceAll("\n", "\r");
}

function apply(text: string, edit: Edit): string {
  switch (edit.format) {
    case "unified":
      return applyUnifiedHunks(text, edit.hunks);
    case "v4a":
      return applyV4aHunks(text, edit.hunks);
    case "replace":
      return applyReplacement(text, edit);
  }
}
