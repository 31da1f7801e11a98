import { type TarHeader, unpackTar } from "modern-tar";
import { posix } from "node:path";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { messageOf } from "../../lib/errors.ts";
import { MIB } from "../../lib/limits.ts";

const MAX_UNPACKED_BYTES = 256 * MIB;

/** Types, source maps and documents, which are most of many packages. */
const NEVER_LOADED = /\.(d\.[cm]?ts|map|md)$/;

/**
 * The files of a package's tarball, by their paths below its top folder. They stay in memory, so no entry is ever
 * written to the disk. Links are left out, as npm leaves them out.
 */
export async function unpack(tarball: Uint8Array, id: string): Promise<Map<string, Uint8Array>> {
  try {
    const tar = await promisify(gunzip)(tarball, { maxOutputLength: MAX_UNPACKED_BYTES, chunkSize: MIB });
    const entries = await unpackTar(tar, { filter: isWanted });
    return new Map(entries.map(({ header, data }) => [pathOf(header.name), data ?? new Uint8Array()]));
  } catch (cause) {
    const isTooLarge = Object(cause).code === "ERR_BUFFER_TOO_LARGE";
    const reason = isTooLarge ? `it is larger than ${MAX_UNPACKED_BYTES / MIB} MB` : messageOf(cause);
    throw new Error(`${id} cannot be unpacked: ${reason}. Use another version or package.`, { cause });
  }
}

function isWanted({ name, type = "file", linkname }: TarHeader): boolean {
  const target = linkname && (type === "link" ? pathOf(linkname) : posix.join(posix.dirname(pathOf(name)), linkname));
  const leaves = (path = "") => path.startsWith("/") || path.split("/").includes("..");

  if (leaves(name) || leaves(target) || linkname?.startsWith("/")) {
    throw new Error(`its entry ${JSON.stringify(name)} leads out of the package`);
  }
  return type === "file" && !NEVER_LOADED.test(name);
}

function pathOf(entry: string): string {
  return posix.normalize(entry).replace(/^[^/]*\/?/, "");
}
