import type { Frame } from "../../../../runtime/process/frames.ts";
import type { BashCommand } from "../bash_launcher.ts";
import type { Message as Kinds } from "./protocol.ts";

export type Send = (kind: number, id: number, payload?: string | Uint8Array) => void;

export interface RelaySettings {
  bash: BashCommand;
  Message: typeof Kinds;
  windowBytes: number;
}

/**
 * Gives a function that serves the host's frames: it starts shells, and relays their streams. A thread that cannot read
 * this file runs the function from its text, so the function must use nothing but its arguments and globals.
 */
export function shellRelay({ bash, Message, windowBytes }: RelaySettings, send: Send): (frame: Frame) => void {
  /** How long a shell's last output may take to arrive, if a job of its keeps the pipes open. */
  const DRAIN_WAITS_MS = [2, 2, 2];

  /** One of a shell's outputs. It reads only as fast as the host does. */
  class Output {
    readonly ended: Promise<void>;
    readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
    #room = windowBytes;
    #onRoom?: () => void;

    constructor(stream: ReadableStream<Uint8Array>, kind: number, id: number) {
      this.#reader = stream.getReader();
      this.ended = this.#relay(kind, id);
    }

    allow(bytes: number): void {
      this.#room += bytes;
      this.#onRoom?.();
    }

    close(): void {
      this.#reader.cancel().catch(() => {});
      this.allow(Infinity);
    }

    async #relay(kind: number, id: number): Promise<void> {
      for (let next = await this.#reader.read(); !next.done; next = await this.#reader.read()) {
        send(kind, id, next.value);
        this.#room -= next.value.length;
        while (this.#room <= 0) await new Promise<void>((resolve) => this.#onRoom = resolve);
      }
      send(kind, id);
    }
  }

  const shells = new Map<number, { input: WritableStreamDefaultWriter<Uint8Array>; outputs: Map<number, Output> }>();
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

  async function runShell(id: number, script: string): Promise<void> {
    let child: Deno.ChildProcess;
    try {
      child = new Deno.Command(bash.program, { ...bash.options, args: [...bash.args, script, "bash"] }).spawn();
    } catch (error) {
      return send(Message.failed, id, `Could not start bash: ${(error as Error).message}`);
    }
    send(Message.spawned, id, String(child.pid));

    const input = child.stdin.getWriter();
    const outputs = new Map(
      (["stdout", "stderr"] as const).map((name) => [Message[name], new Output(child[name], Message[name], id)]),
    );
    const drained = Promise.allSettled(outputs.values().map(({ ended }) => ended));
    shells.set(id, { input, outputs });

    // What the shell itself wrote must reach the host before its status does.
    const status = await child.status;
    for (const output of outputs.values()) output.allow(windowBytes);
    for (const wait of DRAIN_WAITS_MS) {
      if (await Promise.race([drained, new Promise((resolve) => setTimeout(resolve, wait))])) break;
    }
    send(Message.exited, id, JSON.stringify(status));

    await drained;
    shells.delete(id);
    input.abort().catch(() => {});
  }

  return ({ kind, id, payload }) => {
    if (kind === Message.spawn || kind === Message.spawnOuter) return void runShell(id, decoder.decode(payload));

    const shell = shells.get(id);
    if (kind === Message.input && payload.length > 0) {
      shell?.input.write(payload).then(() => send(Message.written, id), () => send(Message.written, id, "broken"));
    } else if (kind === Message.input) shell?.input.close().catch(() => {});
    else if (payload.length > 0) shell?.outputs.get(kind)?.allow(Number(decoder.decode(payload)));
    else shell?.outputs.get(kind)?.close();
  };
}

/** The same on a new thread, which keeps the sandbox that this one has now. */
export function shellRelayThread(settings: RelaySettings, send: Send): (frame: Frame) => void {
  const source = `const serve = (${shellRelay})(${JSON.stringify(settings)}, (...frame) => postMessage(frame));
onmessage = ({ data }) => serve(data);`;
  const thread = new Worker(URL.createObjectURL(new Blob([source], { type: "text/javascript" })), { type: "module" });

  thread.onmessage = ({ data }: MessageEvent<Parameters<Send>>) => send(...data);
  return ({ kind, id, payload }) => thread.postMessage({ kind, id, payload: new Uint8Array(payload) });
}
