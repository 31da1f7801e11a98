import { StreamingToolCallTracker } from "@ai-sdk/provider-utils";
import { isRecord, stringifyJson } from "../../runtime/json.ts";
import { type Fields, textIn } from "./fetch_events.ts";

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
  readonly #named = new Set<number>();
  /** What has come of calls whose name has not, by index. The tracker needs that first. */
  readonly #nameless = new Map<number, Piece>();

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
    const { index, function: { name, arguments: args } } = piece;

    if (index === undefined || this.#named.has(index)) this.#tracker.processDelta(piece);
    else this.#begin(index, piece);
    return (name?.length ?? 0) + args.length;
  }

  whole(): Fields[] {
    if (this.#nameless.size > 0) throw new Error("One of the reply's calls has no name");

    this.#tracker.flush();
    return this.#calls;
  }

  #begin(index: number, { id, function: { name, arguments: args }, extra_content }: Piece): void {
    const before = this.#nameless.get(index);
    const soFar = {
      index,
      id: before?.id ?? id,
      function: { name, arguments: (before?.function.arguments ?? "") + args },
      extra_content: before?.extra_content ?? extra_content,
    };

    this.#nameless.set(index, soFar);
    if (name === undefined) return;

    this.#nameless.delete(index);
    this.#named.add(index);
    this.#tracker.processDelta(soFar);
  }
}

/** Some servers send the arguments as an object, in place of its JSON. */
function pieceOf({ index, id, function: called, extra_content }: Fields): Piece {
  const { name, arguments: args } = isRecord(called) ? called : {};

  return {
    index: typeof index === "number" ? index : undefined,
    id: textIn(id),
    function: { name: textIn(name), arguments: textIn(args ?? "") ?? stringifyJson(args) },
    // The provider checks it, with the rest of the whole reply.
    extra_content: extra_content as Piece["extra_content"],
  };
}
