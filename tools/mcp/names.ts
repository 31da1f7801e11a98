import { sha256 } from "../../runtime/lib/hash.ts";

/** Names depend only on the config and on a server's own list of tools, never on which server answered first. */

const MAX_NAME_CHARS = 64;
const MAX_SERVER_CHARS = 32;

const sanitize = (text: string) => text.replace(/\W/g, "_");

function withDigest(stem: string, source: string, maxChars: number): string {
  const digest = sha256(source).slice(0, 6);
  return `${stem.slice(0, maxChars - digest.length - 1)}_${digest}`;
}

/** When sanitized names collide, the one that needed no change keeps its name, and the others get a digest. */
function keepsPlainName(own: string, others: readonly string[]): boolean {
  return sanitize(own) === own || others.every((other) => other === own || sanitize(other) !== sanitize(own));
}

export function prefixOf(server: string, servers: readonly string[]): string {
  const needsNoDigest = keepsPlainName(server, servers) && server.length <= MAX_SERVER_CHARS;
  return `mcp_${needsNoDigest ? sanitize(server) : withDigest(sanitize(server), server, MAX_SERVER_CHARS)}_`;
}

/** Returns a function that maps a server's tool name to Talaria's. `isFree` says whether a name is unused. */
export function toolNamer(
  prefix: string,
  own: readonly string[],
  isFree: (name: string) => boolean,
): (tool: string) => string {
  const collisions = Map.groupBy(own, sanitize);

  return (tool) => {
    const name = prefix + sanitize(tool);
    if (name.length <= MAX_NAME_CHARS && keepsPlainName(tool, collisions.get(sanitize(tool)) ?? []) && isFree(name)) {
      return name;
    }

    // A name with another server's prefix would be looked up on that server, so the digest then goes into the prefix.
    const digested = withDigest(name, tool, MAX_NAME_CHARS);
    return isFree(digested)
      ? digested
      : `${withDigest(prefix.slice(0, -1), tool, MAX_NAME_CHARS)}_${sanitize(tool)}`.slice(0, MAX_NAME_CHARS);
  };
}
