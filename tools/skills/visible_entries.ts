/** What a folder holds, by name, less the hidden entries and installed packages. A missing folder holds nothing. */
export async function visibleEntries(folder: string): Promise<Deno.DirEntry[]> {
  try {
    const entries = await Array.fromAsync(Deno.readDir(folder));

    return entries
      .filter(({ name }) => !name.startsWith(".") && name !== "node_modules" && name !== "__pycache__")
      .sort((a, b) => a.name < b.name ? -1 : 1);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return [];
    throw error;
  }
}
