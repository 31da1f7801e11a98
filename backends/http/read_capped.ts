import { ToolError } from "../../runtime/lib/errors.ts";
import { MIB } from "../../runtime/lib/limits.ts";

/** All of a body. Past `maxBytes` it stops reading, and throws the `ToolError` "limit_exceeded" with `hint`. */
export async function readCapped(
  body: AsyncIterable<Uint8Array> | null,
  maxBytes: number,
  hint = "",
): Promise<Uint8Array<ArrayBuffer>> {
  const chunks: Uint8Array[] = [];
  let size = 0;

  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > maxBytes) {
      const limit = maxBytes % MIB === 0 ? `${maxBytes / MIB} MiB` : `${maxBytes} bytes`;
      throw new ToolError("limit_exceeded", `The answer is larger than ${limit}. ${hint}`.trim());
    }
    chunks.push(chunk);
  }

  const bytes = new Uint8Array(size);
  chunks.reduce((start, chunk) => (bytes.set(chunk, start), start + chunk.length), 0);
  return bytes;
}
