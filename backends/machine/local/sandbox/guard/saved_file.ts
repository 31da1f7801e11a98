import { Buffer } from "node:buffer";
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { unlessThrown } from "../../../../../runtime/lib/errors.ts";
import { lstat } from "../plan.ts";

const MAX_FILE_BYTES = 1024 * 1024;

export interface SavedFile {
  /** Base64, `link TARGET`, or `inode NUMBER` for what was not read. */
  content: string;
  mode: number;
  changedAt: number;
}

export function saveFile(path: string): SavedFile | undefined {
  const stat = lstat(path);
  if (!stat) return undefined;

  const unread = { content: `inode ${stat.ino}`, mode: stat.mode, changedAt: stat.ctimeMs };
  try {
    if (stat.isSymbolicLink()) return { ...unread, content: `link ${Deno.readLinkSync(path)}` };
    const isReadable = stat.isFile() && stat.size <= MAX_FILE_BYTES;
    return isReadable ? { ...unread, content: Deno.readFileSync(path).toBase64() } : unread;
  } catch {
    return unread;
  }
}

/** Anything but a plain file reads as a line that git would not understand. */
export function textOf({ content }: SavedFile): string {
  return content.includes(" ") ? `? ${content}` : Buffer.from(content, "base64").toString();
}

export function restoreFile(path: string, { content, mode }: SavedFile): void {
  Deno.mkdirSync(dirname(path), { recursive: true });
  if (content.startsWith("link ")) Deno.symlinkSync(content.slice("link ".length), path);
  if (content.includes(" ")) return;

  Deno.writeFileSync(path, Uint8Array.fromBase64(content), { createNew: true, mode: mode & 0o7777 });
}

export function realPath(path: string): string | undefined {
  return existsSync(path) ? unlessThrown(() => Deno.realPathSync(path)) : undefined;
}
