/** The format of cache files that are read whole: the SHA-1 of the body, followed by the body. */

/** The checksum is there to catch damage, not forgery, so the fastest one will do. */
const CHECKSUM = "SHA-1";
const CHECKSUM_BYTES = 20;

export async function withChecksum(body: Uint8Array<ArrayBuffer>): Promise<Uint8Array> {
  return await new Blob([await crypto.subtle.digest(CHECKSUM, body), body]).bytes();
}

export async function matchesChecksum(file: Uint8Array<ArrayBuffer>): Promise<boolean> {
  const checksum = new Uint8Array(await crypto.subtle.digest(CHECKSUM, bodyOf(file)));
  return checksum.toHex() === file.subarray(0, CHECKSUM_BYTES).toHex();
}

/** A file that cannot be read is not intact either. */
export function isIntactFile(path: string): Promise<boolean> {
  return Deno.readFile(path).then(matchesChecksum, () => false);
}

export function bodyOf<Backing extends ArrayBufferLike>(file: Uint8Array<Backing>): Uint8Array<Backing> {
  return file.subarray(CHECKSUM_BYTES);
}
