import { join } from "node:path";

/** The Python and TypeScript files below a folder, in a fixed order. */
export function sourcesIn(folder: string, prefix = ""): [name: string, source: string][] {
  return Array.from(Deno.readDirSync(folder)).sort((a, b) => a.name < b.name ? -1 : 1).flatMap(
    ({ name, isDirectory }) => {
      if (isDirectory) return sourcesIn(join(folder, name), `${prefix}${name}/`);
      return /\.(py|ts)$/.test(name) ? [[prefix + name, Deno.readTextFileSync(join(folder, name))]] : [];
    },
  );
}

/** Names what is built from these texts. */
export async function fingerprintOf(texts: readonly string[]): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(texts.join("\0")));
  return new Uint8Array(digest, 0, 8).toHex();
}
