import { settlesWithin } from "../lib/async.ts";
import { ToolError } from "../lib/errors.ts";
import { encodeData, parseJson, stringifyJson } from "../lib/json.ts";
import { type Frame, FrameDecoder, Kind, textOf, writeFrame } from "./frames.ts";

/** Asks the host a question on behalf of the current request. It rejects if the host has exited. */
export type Ask = (question: unknown) => Promise<unknown>;

type Handler<Message> = (message: Message, signal: AbortSignal, ask: Ask) => unknown;

/** How long a process may take to shut down after the host has exited. */
const SHUTDOWN_TIMEOUT_MS = 60_000;

/** A confined process's two pipes to the host. */
export interface HostPipes {
  /** A chunk is valid only until the next is read. `isWaiting` says whether only the host can give the process work. */
  read(isWaiting: () => boolean): AsyncIterable<Uint8Array>;
  send(kind: number, id: number, payload: string): void;
}

interface ServeOptions {
  pipes?: HostPipes;
  /** Called when the host exits. Running requests are then cancelled, and the process waits for them and for this. */
  onShutdown?(): Promise<void>;
}

/** The main loop of a confined process. It exits the process when the host exits. */
export async function serveRequests<Message>(
  handle: Handler<Message>,
  { pipes: { read, send } = standardPipes(), onShutdown }: ServeOptions = {},
): Promise<never> {
  const decoder = new FrameDecoder(Infinity);
  const running = new Map<number, { controller: AbortController; done: Promise<void> }>();
  const questions = new Map<number, PromiseWithResolvers<unknown>>();
  let lastQuestion = 0;
  let hasHost = true;

  function ask(id: number, question: unknown): Promise<unknown> {
    if (!hasHost) return Promise.reject(new Error("The host has exited."));

    const answer = Promise.withResolvers();
    questions.set(++lastQuestion, answer);
    send(Kind.call, id, stringifyJson([lastQuestion, question]));
    return answer.promise;
  }

  async function answer(frame: Frame, signal: AbortSignal): Promise<void> {
    try {
      const message = parseJson(textOf(frame), { envelope: 1 }) as Message;
      const result = await handle(message, signal, (question) => ask(frame.id, question));
      send(Kind.reply, frame.id, encodeData(result, "result"));
    } catch (thrown) {
      const { code, message } = toToolError(thrown);
      send(Kind.failure, frame.id, stringifyJson({ code, message }));
    }
  }

  function receive(frame: Frame): void {
    if (frame.kind === Kind.cancel) {
      return running.get(frame.id)?.controller.abort(new Error("The call was cancelled."));
    }

    if (frame.kind === Kind.reply) {
      const [number, value] = parseJson(textOf(frame), { envelope: 1 }) as [number, unknown];
      questions.get(number)?.resolve(value);
      return void questions.delete(number);
    }

    const controller = new AbortController();
    running.set(frame.id, {
      controller,
      done: answer(frame, controller.signal).finally(() => running.delete(frame.id)),
    });
  }

  const isWaiting = () => running.size === 0 || (running.size === 1 && questions.size === 1);
  for await (const chunk of read(isWaiting)) {
    for (const frame of decoder.push(chunk)) receive(frame);
  }

  hasHost = false;
  for (const { reject } of questions.values()) reject(new Error("The host has exited."));

  if (onShutdown) {
    for (const { controller } of running.values()) controller.abort(new Error("The host has exited."));

    const shutdown = Promise.allSettled([onShutdown(), ...running.values().map(({ done }) => done)]);
    await settlesWithin(shutdown, SHUTDOWN_TIMEOUT_MS);
  }
  return Deno.exit(0);
}

/** `awaitInput` may block briefly. If it returns true, the input is read at once, and not by way of another thread. */
export function standardPipes(awaitInput?: (isWaiting: () => boolean) => Promise<boolean>): HostPipes {
  return {
    async *read(isWaiting) {
      const buffer = new Uint8Array(64 * 1024);

      while (true) {
        const length = await awaitInput?.(isWaiting) ? Deno.stdin.readSync(buffer) : await Deno.stdin.read(buffer);
        if (length === null) return;
        yield buffer.subarray(0, length);
      }
    },
    send(...frame) {
      try {
        writeFrame(Deno.stdout, ...frame);
      } catch (error) {
        // The host has exited. The main loop finds that out when its input ends.
        if (!(error instanceof Deno.errors.BrokenPipe)) throw error;
      }
    },
  };
}

function toToolError(thrown: unknown): ToolError {
  if (!(thrown instanceof Deno.errors.NotCapable)) return ToolError.from(thrown);

  const needed = thrown.message.replace(/, run again with.*/s, "");
  return new ToolError(
    "denied",
    `Deno stopped the tool (NotCapable). ${needed}, which its effects and the policy do not give it.`,
  );
}
