import { Buffer } from "node:buffer";
import { detectSourceCharset } from "../lib/encoding.ts";
import { messageOf, unlessThrown } from "../lib/errors.ts";
import { MIB } from "../lib/limits.ts";
import { ConfigError } from "./config_error.ts";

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

/** For a file that is optional. If a link to it is broken, the user still believes that it applies. */
export function brokenLinkWarnings(path: string): string[] {
  const target = unlessThrown(() => Deno.readLinkSync(path));
  if (target === undefined || unlessThrown(() => Deno.statSync(path))) return [];
  return [`${path}: Ignored. It is a link to ${target}, which does not exist.`];
}

/** Stops at the limit, so an endless stream is an error too. */
export async function readText(stream: ReadableStream<Uint8Array>, name: string, maxBytes: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;

  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxBytes) throw new ConfigError(`${name} is larger than the limit of ${maxBytes / MIB} MiB.`);
    chunks.push(chunk);
  }

  return decodeText(Buffer.concat(chunks), name);
}

/** Such as "Permission denied", without the error number and the system call. */
export function systemReason(error: unknown): string {
  return messageOf(error).replace(/ \(os error.*/s, "");
}

/**
 * The text of a file that a person wrote: UTF-8 or UTF-16, with or without a byte order mark. Line ends are left as
 * they are. Anything else is an error, since a wrong guess would silently change the text.
 */
export function decodeText(bytes: Uint8Array, name: string): string {
  const detected = detectSourceCharset(bytes);
  const encoding = detected ?? "utf-8";
  if (encoding.startsWith("utf-32")) throw new ConfigError(`${name}: This is UTF-32. Save the file as UTF-8.`);

  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const line = lineOf("\uFFFD", new TextDecoder(encoding).decode(bytes));
    throw new ConfigError(`${name}:${line}: This is not valid ${encoding.toUpperCase()}. Save the file as UTF-8.`);
  }

  if (text.includes("\0")) {
    throw new ConfigError(`${name}:${lineOf("\0", text)}: A NUL byte means binary data or UTF-32. Save text as UTF-8.`);
  }
  if (!detected) {
    throw new ConfigError(`${name}: This is binary data, or UTF-16 without a byte order mark. Save the file as UTF-8.`);
  }
  return text;
}

export function withUnixLineEnds(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

function lineOf(char: string, text: string): number {
  return text.slice(0, text.indexOf(char)).split(/\r\n?|\n/).length;
}
