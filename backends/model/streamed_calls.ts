import { StreamingToolCallTracker } from "@ai-sdk/provider-utils";
import { isRecord } from "../../runtime/lib/json.ts";
import { asWritten, type Fields, textIn } from "./fetch_events.ts";

/** For a call whose name never came. No tool has it, so the model is told of its slip. */
const NO_NAME = "no_name_given";

/** A call's index, or else its id. */
type Key = number | string | undefined;

interface Piece {
  index?: number;
  id?: string;
  function: { name?: string; arguments: string };
  /** Gemini's signature of the thought that led to the call. */
  extra_content?: Record<string, Record<string, string>>;
}

/** Puts a completion's calls together from their pieces. The SDK's tracker knows how servers number and name those. */
export class StreamedCalls {
  readonly #calls: Fields[] = [];
  readonly #named = new Set<Key>();
  /** What has come of calls whose name has not. The tracker needs that first. */
  readonly #nameless = new Map<Key, Piece>();

  readonly #tracker = new StreamingToolCallTracker<Piece>({
    enqueue: (part) => {
      if (part?.type !== "tool-call") return;

      const { toolCallId: id, toolName: name, input, providerMetadata: extra_content } = part;
      this.#calls.push({ id, function: { name, arguments: input }, extra_content });
    },
  }, {
    extractMetadata: ({ extra_content }) => extra_content,
    buildToolCallProviderMetadata: (extra_content) => extra_content,
  });

  /** Gives the number of characters that the piece adds. */
  add(sent: Fields): number {
    const piece = pieceOf(sent);
    const { index, id, function: { name, arguments: args } } = piece;

    // A piece with neither belongs to the call that is under way.
    const key = index ?? id ?? this.#nameless.keys().next().value;
    if (this.#named.has(key)) this.#tracker.processDelta(piece);
    else this.#begin(key, piece);
    return (name?.length ?? 0) + args.length;
  }

  whole(): Fields[] {
    for (const key of this.#nameless.keys()) this.#begin(key, { function: { name: NO_NAME, arguments: "" } });

    this.#tracker.flush();
    return this.#calls;
  }

  #begin(key: Key, { index, id, function: { name, arguments: args }, extra_content }: Piece): void {
    const before = this.#nameless.get(key);
    const soFar = {
      index: before?.index ?? index,
      id: before?.id ?? id,
      function: { name, arguments: (before?.function.arguments ?? "") + args },
      extra_content: before?.extra_content ?? extra_content,
    };

    this.#nameless.set(key, soFar);
    if (name === undefined) return;

    this.#nameless.delete(key);
    this.#named.add(soFar.index).add(soFar.id).add(undefined);
    this.#tracker.processDelta(soFar);
  }
}

function pieceOf({ index, id, function: called, extra_content }: Fields): Piece {
  const { name, arguments: args } = isRecord(called) ? called : {};

  return {
    index: /^\d+$/.test(String(index)) ? Number(index) : undefined,
    id: textIn(id) || undefined,
    function: { name: textIn(name)?.trim() || undefined, arguments: asWritten(args) },
    // The provider checks it, with the rest of the whole reply.
    extra_content: extra_content as Piece["extra_content"],
  };
}
