import { sha256 } from "../../runtime/lib/hash.ts";

/** Names depend on the config and on a server's own list alone, never on which server answered first. */

const MAX_NAME_CHARS = 64;
const MAX_SERVER_CHARS = 32;

const legal = (text: string) => text.replace(/\W/g, "_");

function withDigest(stem: string, source: string, maxChars: number): string {
  const digest = sha256(source).slice(0, 6);
  return `${stem.slice(0, maxChars - digest.length - 1)}_${digest}`;
}

/** Of those that come out the same, the one that needed no change keeps its name, and the others get a digest. */
function isPlain(own: string, rivals: readonly string[]): boolean {
  return legal(own) === own || rivals.every((other) => other === own || legal(other) !== legal(own));
}

/** How the names of a server's tools start. */
export function prefixOf(server: string, servers: readonly string[]): string {
  const isFit = isPlain(server, servers) && server.length <= MAX_SERVER_CHARS;
  return `mcp_${isFit ? legal(server) : withDigest(legal(server), server, MAX_SERVER_CHARS)}_`;
}

/** Gives a function from each of a server's own names to ours. `isFree` says whether nothing else has a claim to one. */
export function namer(
  prefix: string,
  own: readonly string[],
  isFree: (name: string) => boolean,
): (tool: string) => string {
  const alike = Map.groupBy(own, legal);

  return (tool) => {
    const name = prefix + legal(tool);
    if (name.length <= MAX_NAME_CHARS && isPlain(tool, alike.get(legal(tool)) ?? []) && isFree(name)) return name;

    // A name that starts as another server's do would be looked for there, so it must part from them early.
    const digested = withDigest(name, tool, MAX_NAME_CHARS);
    return isFree(digested)
      ? digested
      : `${withDigest(prefix.slice(0, -1), tool, MAX_NAME_CHARS)}_${legal(tool)}`.slice(0, MAX_NAME_CHARS);
  };
}
