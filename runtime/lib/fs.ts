interface Options {
  /** Less the umask. */
  mode?: number;
  /** Wait for the disk, so that a loss of power cannot leave the file empty. */
  isDurable?: boolean;
}

/** Writes a file, by default a private one, so that another process sees all of it or none. */
export async function writeAtomically(
  path: string,
  pieces: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
  { mode = 0o600, isDurable = false }: Options = {},
): Promise<void> {
  const draft = `${path}.${crypto.randomUUID()}`;

  try {
    using file = await Deno.open(draft, { write: true, createNew: true, mode });
    await Deno.writeFile(draft, ReadableStream.from(pieces));
    if (isDurable) await file.sync();

    await Deno.rename(draft, path);
  } catch (error) {
    await Deno.remove(draft).catch(() => {});
    throw error;
  }
}
