import { messageOf, unlessThrown } from "../../lib/errors.ts";
import { isRecord, parseJson, stringifyJson } from "../../lib/json.ts";
import type { Display } from "../../runs/displays/display.ts";
import type { Message, ToolMessage } from "./message.ts";
import type { Model, ModelEvent, ModelRequest, Reply } from "./model.ts";
import { imagesAmong, RUN_TOOL } from "./model_view.ts";

/** A run's displays with secrets masked, or none if the owner has no such run. */
export type ReadDisplays = (runId: string, owner: string) => Display[];

const NOTES = {
  refused: "This model did not accept images, so you cannot see these. Print the figures that you need instead.",
  dropped: "These images are no longer attached.",
};

/**
 * Sends a model the images of its tools' results. They are not part of the messages, so stored chats and trajectories
 * hold none. A resumed chat reads those of its scripts from the journal.
 */
export class ResultImages {
  readonly #readDisplays: ReadDisplays;
  readonly #images = new WeakMap<ToolMessage, readonly Display[]>();
  /** The results whose images are no longer sent, with what the model is told instead. */
  readonly #notes = new WeakMap<ToolMessage, string>();

  constructor(readDisplays: ReadDisplays) {
    this.#readDisplays = readDisplays;
  }

  keep(message: ToolMessage, images: readonly Display[]): void {
    this.#images.set(message, images);
  }

  /** If a request with images fails, it is made again without them, since servers word their refusals in any way. */
  async reply(model: Model, request: ModelRequest, owner: string): Promise<Reply> {
    const resultImages = this.#latestIn(request.messages, owner);
    const noted = (notes: Pick<WeakMap<ToolMessage, string>, "get">) =>
      request.messages.map((message) => message.role === "tool" ? withNote(message, notes.get(message)) : message);
    if (resultImages.size === 0) return await model.reply({ ...request, messages: noted(this.#notes) });

    let isListening = false;
    const onEvent = (event: ModelEvent) => {
      isListening = true;
      request.onEvent?.(event);
      isListening = false;
    };

    try {
      return await model.reply({ ...request, messages: noted(this.#notes), resultImages, onEvent });
    } catch (error) {
      if (request.signal.aborted || isListening) throw error;
      onEvent({ type: "retry", reason: `The images are left out. ${messageOf(error)}`, seconds: 0 });
    }

    const refused = request.messages.filter((message, at): message is ToolMessage =>
      message.role === "tool" && resultImages.has(at)
    );
    const get = (message: ToolMessage) => refused.includes(message) ? NOTES.refused : this.#notes.get(message);
    const reply = await model.reply({ ...request, messages: noted({ get }) });

    // Only now is it clear that the images were the cause.
    for (const message of refused) this.#drop(message, NOTES.refused);
    return reply;
  }

  /** As many as one request can carry, by the index of their message. Older ones are dropped for good. */
  #latestIn(messages: readonly Message[], owner: string): Map<number, readonly Display[]> {
    const latest = new Map<number, readonly Display[]>();
    let isFull = false;

    for (let at = messages.length - 1; at >= 0; at--) {
      const message = messages[at]!;
      if (message.role !== "tool" || this.#notes.has(message)) continue;
      if (!this.#images.has(message) && !listsImages(message.content)) continue;

      const images: readonly Display[] = isFull ? [] : this.#imagesOf(message, owner);
      const together: Display[] = [...latest.values(), images].flat();
      isFull ||= imagesAmong(together).length < together.length;

      if (isFull || images.length === 0) this.#drop(message, NOTES.dropped);
      else latest.set(at, images);
    }
    return latest;
  }

  #imagesOf(message: ToolMessage, owner: string): readonly Display[] {
    const { name, run_id } = message;
    const stored = () => name === RUN_TOOL && run_id ? imagesAmong(this.#readDisplays(run_id, owner)) : [];
    return this.#images.getOrInsertComputed(message, stored);
  }

  #drop(message: ToolMessage, note: string): void {
    this.#images.delete(message);
    this.#notes.set(message, note);
  }
}

/** Whether the JSON of a result describes an image that was sent with it. Any other has a note after its size. */
export function listsImages(content: string): boolean {
  return /\{"mime_type":"image\/\w+","name":"(?:[^"\\]|\\.)*","bytes":\d+\}/.test(content);
}

function withNote(message: ToolMessage, images_note?: string): ToolMessage {
  const result = images_note && unlessThrown(() => parseJson(message.content, { envelope: 1 }));
  return isRecord(result) ? { ...message, content: stringifyJson(Object.assign(result, { images_note })) } : message;
}
