import { MARK, type splitAt } from "./marked.ts";
import type { RemoteTransport } from "./transport.ts";

export type Pieces = ReturnType<typeof splitAt>;

/** A script that stays running on the machine to serve requests. It must end when its input does. */
export interface Helper {
  /** The text holds no NUL. A failure shows as the end of `output`. */
  send(text: string): void;
  /** Both of the script's outputs. It ends when the script does, when it is closed, and when the machine is lost. */
  readonly output: ReadableStream<Uint8Array>;
  /** Ends its input. Safe to call at any time, and more than once. It never rejects. */
  close(): Promise<void>;
}

/** The script is kept out of the process list, where a `pkill -f` could match any of its words. */
const RUN_FROM_INPUT = `IFS= read -rd '' script && eval "$script" 2>&1`;

/** Starts a helper on a channel of its own. */
export async function helperOnChannel(remote: RemoteTransport, script: string, signal: AbortSignal): Promise<Helper> {
  const channel = await remote.exec(RUN_FROM_INPUT, { signal });
  const input = channel.stdin.getWriter();
  channel.stderr.pipeTo(new WritableStream()).catch(() => {});

  function send(text: string): void {
    input.write(new TextEncoder().encode(text)).catch(() => channel.close());
  }

  function close(): Promise<void> {
    input.close().catch(() => {});
    return channel.close();
  }

  send(`${script}\0`);
  return { send, output: channel.stdout, close };
}

/** Reads up to the mark that a script prints once it is ready. `said` is the end of what came before, for a message. */
export async function awaitStart(pieces: Pieces): Promise<{ hasStarted: boolean; said: string }> {
  let text = "";

  while (true) {
    const { done, value } = await pieces.next().catch(() => ({ done: true, value: undefined } as const));
    if (done || value === MARK) return { hasStarted: !done, said: text.trim() || "It said nothing." };
    text = (text + new TextDecoder().decode(value)).slice(-500);
  }
}
