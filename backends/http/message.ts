import { ToolError } from "../../runtime/lib/errors.ts";
import { MIB } from "../../runtime/lib/limits.ts";

/** Whether HTTP can carry this name and value. */
export function isHeader(name: string, value: string): boolean {
  return /^[\w!#$%&'*+.^`|~-]+$/.test(name) && /^[\t -~\x80-\xff]*$/.test(value);
}

/** All of a body. Past `maxBytes` it stops reading, and throws the `ToolError` "limit_exceeded" with `hint`. */
export async function readCapped(
  body: AsyncIterable<Uint8Array> | null,
  maxBytes: number,
  hint = "",
  onChunk?: () => void,
): Promise<Uint8Array<ArrayBuffer>> {
  const chunks: Uint8Array[] = [];
  let size = 0;

  for await (const chunk of body ?? []) {
    onChunk?.();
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

/** The wait that a response asks for, in seconds. The header holds either seconds or a date. */
export function retryAfter(headers: Record<string, string> = {}): number | undefined {
  const { "retry-after-ms": milliseconds, "retry-after": given = "" } = headers;

  const readings = [Number(milliseconds) / 1000, Number(given || NaN), (Date.parse(given) - Date.now()) / 1000];
  const seconds = readings.find(Number.isFinite);
  return seconds === undefined ? undefined : Math.max(0, seconds);
}
