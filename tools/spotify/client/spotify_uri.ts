import { ToolError } from "../../../runtime/lib/errors.ts";

const MAX_QUOTED_CHARS = 120;

/** An id is base 62, so none can change the path that it is put in. */
const BARE = /^(?<id>[A-Za-z\d]{1,64})$/;
const URI = /^spotify:(?:user:[^:]+:)?(?<type>[a-z]+):(?<id>[A-Za-z\d]{1,64})(?:\?.*)?$/;
const LINK = new RegExp(
  String.raw`^(?:https?://)?(?:open|play)\.spotify\.com/(?:intl-[\w-]+/|embed/|user/[^/]+/)*` +
    String.raw`(?<type>[a-z]+)/(?<id>[A-Za-z\d]{1,64})/?(?:[?#].*)?$`,
);

export interface Expectation {
  /** The argument that it was given in. */
  field: string;
  types: readonly string[];
  /** What an id alone is taken for. Without this, one is refused. */
  bareAs?: string;
}

/** What an id, a URI or an open.spotify.com link stands for. Throws the `ToolError` "invalid_arguments". */
export function parseReference(given: string, { field, types, bareAs }: Expectation): { id: string; uri: string } {
  const { type = bareAs, id } = [BARE, URI, LINK].map((form) => form.exec(given.trim())?.groups).find(Boolean) ?? {};

  function refusal(reason: string): ToolError {
    const quoted = JSON.stringify(given.slice(0, MAX_QUOTED_CHARS));
    return new ToolError("invalid_arguments", `${field}: ${quoted} ${reason}`);
  }

  if (!id) throw refusal("is not a Spotify id, URI or open.spotify.com link. spotify_search finds them by name.");
  if (!type) throw refusal(`does not say what it is the id of. Give a URI, such as spotify:${types[0]}:${id}.`);
  if (!types.includes(type)) throw refusal(`is of the type ${type}. Expected: ${types.join(", ")}.`);

  return { id, uri: `spotify:${type}:${id}` };
}

/** The URI of a track or an episode. */
export function playableUri(given: string, field: string): string {
  return parseReference(given, { field, types: ["track", "episode"], bareAs: "track" }).uri;
}

export function referenceTo(type: string, given: string, field: string): { id: string; uri: string } {
  return parseReference(given, { field, types: [type], bareAs: type });
}
