import { settlesWithin } from "../../../runtime/lib/async.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { SafeLines } from "./safe_lines.ts";
import { endClient } from "./tmux_session.ts";

/** What may wait for a slow tmux. The command is never held back, so past this its output is left out. */
const MAX_WAITING_CHARACTERS = MIB;
const LEFT_OUT = "[output left out: it came too fast]\n";

/** How long an ending waits for tmux to take the rest. */
const FLUSH_MS = 5000;

const encoder = new TextEncoder();

/** One command and its output, on their way to a window. Nothing here fails: at worst, nothing is shown. */
export class Transcript {
  /** Resolves once it has been ended, and the window is free. */
  readonly over: Promise<void>;

  readonly #over = Promise.withResolvers<void>();
  readonly #mask: (text: string) => string;
  readonly #streams: Record<"stdout" | "stderr", SafeLines>;
  readonly #client: Promise<Deno.ChildProcess | undefined>;
  readonly #input: Promise<WritableStreamDefaultWriter<Uint8Array> | undefined>;
  #waiting = 0;
  #isBehind = false;

  constructor(cmd: string, client: Promise<Deno.ChildProcess | undefined>, mask: (text: string) => string) {
    this.over = this.#over.promise;
    this.#mask = mask;
    this.#streams = { stdout: new SafeLines(mask), stderr: new SafeLines(mask) };
    this.#client = client;
    this.#input = client.then((client) => client?.stdin.getWriter());

    this.#say(`$ ${cmd}\n`);
  }

  write(stream: "stdout" | "stderr", bytes: Uint8Array): void {
    const lines = this.#streams[stream].push(bytes);
    if (lines === "") return;

    const wasBehind = this.#isBehind;
    this.#isBehind = this.#waiting > MAX_WAITING_CHARACTERS;

    if (!this.#isBehind) this.#send(lines);
    else if (!wasBehind) this.#send(LEFT_OUT);
  }

  /** Adds a last line, such as "exit 0". */
  async end(ending: string): Promise<void> {
    this.#send(this.#streams.stdout.end() + this.#streams.stderr.end());
    this.#say(`[${ending}]\n\n`);

    await settlesWithin(this.#flush(), FLUSH_MS);
    this.#over.resolve();
  }

  async #flush(): Promise<void> {
    const [client, input] = await Promise.all([this.#client, this.#input]);
    if (!client || !input) return;

    const timer = setTimeout(() => endClient(client), FLUSH_MS);
    await Promise.allSettled([input.close(), client.status]);
    clearTimeout(timer);
  }

  #say(text: string): void {
    this.#send(new SafeLines(this.#mask).push(encoder.encode(text)));
  }

  #send(text: string): void {
    if (text === "") return;

    this.#waiting += text.length;
    this.#input.then((input) => input?.write(encoder.encode(text)))
      .catch(() => {})
      .finally(() => this.#waiting -= text.length);
  }
}
