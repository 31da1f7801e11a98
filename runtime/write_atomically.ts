/** Writes a file, by default a private one, so that another process sees all of it or none. */
export async function writeAtomically(
  path: string,
  pieces: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
  mode = 0o600,
): Promise<void> {
  const draft = `${path}.${crypto.randomUUID()}`;

  try {
    await Deno.writeFile(draft, ReadableStream.from(pieces), { mode });
    await Deno.rename(draft, path);
  } catch (error) {
    await Deno.remove(draft).catch(() => {});
    throw error;
  }
}
