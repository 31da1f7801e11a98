import { encodeData, parseJson, stringifyJson } from "../json.ts";
import { type Frame, FrameDecoder, Kind, textOf, writeFrame } from "../sandbox/frames.ts";
import { ToolError } from "../tool_error.ts";

type Handler<Message> = (message: Message, signal: AbortSignal) => unknown;

/** A confined process's two pipes to the host. */
export interface HostPipes {
  /** A chunk is valid only until the next is read. */
  chunks: AsyncIterable<Uint8Array>;
  send(kind: number, id: number, payload: string): void;
}

/** The main loop of a confined process. It ends the process when the host goes. */
export async function serveRequests<Message>(
  handle: Handler<Message>,
  { chunks, send }: HostPipes = standardPipes(),
): Promise<never> {
  const decoder = new FrameDecoder(Infinity);
  const running = new Map<number, AbortController>();

  async function answer(frame: Frame): Promise<void> {
    const controller = new AbortController();
    running.set(frame.id, controller);

    try {
      const message = parseJson(textOf(frame), { envelope: 1 }) as Message;
      send(Kind.reply, frame.id, encodeData(await handle(message, controller.signal), "result"));
    } catch (thrown) {
      const { code, message } = explain(thrown);
      send(Kind.failure, frame.id, stringifyJson({ code, message }));
    } finally {
      running.delete(frame.id);
    }
  }

  for await (const chunk of chunks) {
    for (const frame of decoder.push(chunk)) {
      if (frame.kind === Kind.cancel) running.get(frame.id)?.abort(new Error("The call was cancelled."));
      else answer(frame);
    }
  }
  return Deno.exit(0);
}

function standardPipes(): HostPipes {
  return { chunks: readStdin(), send: (...frame) => writeFrame(Deno.stdout, ...frame) };
}

async function* readStdin(): AsyncGenerator<Uint8Array> {
  const buffer = new Uint8Array(64 * 1024);

  while (true) {
    const length = await Deno.stdin.read(buffer);
    if (length === null) return;
    yield buffer.subarray(0, length);
  }
}

function explain(thrown: unknown): ToolError {
  if (!(thrown instanceof Deno.errors.NotCapable)) return ToolError.from(thrown);

  const needed = thrown.message.replace(/, run again with.*/s, "");
  return new ToolError(
    "denied",
    `Deno stopped the tool (NotCapable). ${needed}, which its effects and the policy do not give it.`,
  );
}
