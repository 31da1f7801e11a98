import { messageOf } from "../lib/errors.ts";
import { MIB } from "../lib/limits.ts";
import { ConfigError } from "./config_error.ts";
import { decodeText } from "./decode_text.ts";

export const MAX_CONFIG_BYTES = 4 * MIB;

/** A user's file as text, or `undefined` if there is no such file. */
export async function readTextFile(path: string, maxBytes = MAX_CONFIG_BYTES): Promise<string | undefined> {
  try {
    const file = await Deno.open(path);
    return await readText(file.readable, path, maxBytes);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    if (error instanceof ConfigError) throw error;
    throw new ConfigError(`Cannot read ${path}: ${systemReason(error)}.`, { cause: error });
  }
}

/** Stops at the limit, so an endless stream is refused too. */
export async function readText(stream: ReadableStream<Uint8Array>, name: string, maxBytes: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;

  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxBytes) throw new ConfigError(`${name} is larger than the limit of ${maxBytes / MIB} MiB.`);
    chunks.push(chunk);
  }

  const bytes = new Uint8Array(size);
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return decodeText(bytes, name);
}

/** Such as "Permission denied", without the error number and the system call. */
export function systemReason(error: unknown): string {
  return messageOf(error).replace(/ \(os error.*/s, "");
}
