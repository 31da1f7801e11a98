import { ToolError } from "../../runtime/lib/errors.ts";

const MAX_QUOTED_CHARS = 120;

/** An id is base 62, so it is safe to put in a URL path. */
const BARE = /^(?<id>[A-Za-z\d]{1,64})$/;
const URI = /^spotify:(?:user:[^:]+:)?(?<type>[a-z]+):(?<id>[A-Za-z\d]{1,64})(?:\?.*)?$/;
const LINK = new RegExp(
  String.raw`^(?:https?://)?(?:open|play)\.spotify\.com/(?:intl-[\w-]+/|embed/|user/[^/]+/)*` +
    String.raw`(?<type>[a-z]+)/(?<id>[A-Za-z\d]{1,64})/?(?:[?#].*)?$`,
);

interface ReferenceOptions {
  /** The argument's name, for errors. */
  field: string;
  types: readonly string[];
  /** The type of a bare id. Without this, a bare id is an error. */
  defaultType?: string;
}

/** Parses an id, a URI or an open.spotify.com link. Throws "invalid_arguments" for anything else. */
export function parseReference(
  given: string,
  { field, types, defaultType }: ReferenceOptions,
): { id: string; uri: string } {
  const { type = defaultType, id } = [BARE, URI, LINK].map((form) => form.exec(given.trim())?.groups).find(Boolean) ??
    {};

  function invalid(reason: string): ToolError {
    const quoted = JSON.stringify(given.slice(0, MAX_QUOTED_CHARS));
    return new ToolError("invalid_arguments", `${field}: ${quoted} ${reason}`);
  }

  if (!id) throw invalid("is not a Spotify id, URI or open.spotify.com link. spotify_search finds them by name.");
  if (!type) throw invalid(`does not say what it is the id of. Give a URI, such as spotify:${types[0]}:${id}.`);
  if (!types.includes(type)) throw invalid(`is of the type ${type}. Expected: ${types.join(", ")}.`);

  return { id, uri: `spotify:${type}:${id}` };
}

export function playableUri(given: string, field: string): string {
  return parseReference(given, { field, types: ["track", "episode"], defaultType: "track" }).uri;
}

export function referenceTo(type: string, given: string, field: string): { id: string; uri: string } {
  return parseReference(given, { field, types: [type], defaultType: type });
}
