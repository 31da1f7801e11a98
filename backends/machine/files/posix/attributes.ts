/** Extended attributes, which hold a file's tags and, on Linux, its access control list. */

import { cString, IS_MACOS, libc } from "./libc.ts";
import type { Attributes } from "./posix.ts";

const ACCESS_LIST = "system.posix_acl_access";

/** The others, such as security labels and capabilities, are the system's to set. */
const KEPT = IS_MACOS ? /^(?!com\.apple\.(system\.|provenance|decmpfs|macl))./ : /^(user\.|system\.posix_acl_)/;

/** On Linux, the calls' names say this, and the argument is not read. */
const XATTR_NOFOLLOW = 1;

/** Linux allows no larger value, and no longer list of names. */
const buffer = new Uint8Array(64 * 1024);
const BUFFER_BYTES = BigInt(buffer.length);

/** Returns `undefined` if the file has none, or its file system has no such thing. */
export function readAttributes(path: string): Attributes | undefined {
  const length = libc.listxattr(cString(path), buffer, BUFFER_BYTES, XATTR_NOFOLLOW);
  if (length <= 0) return undefined;

  const names = new TextDecoder().decode(buffer.subarray(0, length)).split("\0").filter((name) => KEPT.test(name));
  const entries = names.flatMap((name) => {
    const size = libc.getxattr(cString(path), cString(name), buffer, BUFFER_BYTES, 0, XATTR_NOFOLLOW);
    return size < 0 ? [] : [[name, buffer.subarray(0, size).toBase64()]];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Gives a new file the attributes of the one that it replaces, as far as the system allows. */
export function writeAttributes(path: string, attributes: Attributes = {}): void {
  // A new file inherits its folder's default list, which may let in users whom the old file kept out.
  if (!IS_MACOS) libc.removexattr(cString(path), cString(ACCESS_LIST), XATTR_NOFOLLOW);

  // The list comes last, since it may take away the permission to set the others.
  for (const name of Object.keys(attributes).sort((a, b) => Number(a === ACCESS_LIST) - Number(b === ACCESS_LIST))) {
    const value = Uint8Array.fromBase64(attributes[name]!);
    libc.setxattr(cString(path), cString(name), value, BigInt(value.length), 0, XATTR_NOFOLLOW);
  }
}
