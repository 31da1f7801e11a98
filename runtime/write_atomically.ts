/** Writes a private file so that another process sees all of it or none. */
export async function writeAtomically(path: string, pieces: Uint8Array[]): Promise<void> {
  const draft = `${path}.${crypto.randomUUID()}`;

  try {
    await Deno.writeFile(draft, ReadableStream.from(pieces), { mode: 0o600 });
    await Deno.rename(draft, path);
  } catch (error) {
    await Deno.remove(draft).catch(() => {});
    throw error;
  }
}
