import { stripVTControlCharacters } from "node:util";
import { settlesWithin } from "../../../runtime/lib/async.ts";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import type { Secrets } from "../../../runtime/lib/secrets.ts";
import { killClient } from "./tmux_session.ts";

/** How much output is buffered for a slow tmux. Beyond this it is dropped, so that the command is never held back. */
const MAX_WAITING_CHARACTERS = MIB;
const LEFT_OUT = "[output left out: it came too fast]\n";

/** How long `end` waits for tmux to read the remaining output. */
const FLUSH_MS = 5000;

const encoder = new TextEncoder();

/** Sends one command and its output to a tmux window. It never fails: at worst, nothing is shown. */
export class Transcript {
  readonly #mask: (text: string) => string;
  readonly #streams: Record<"stdout" | "stderr", SafeLines>;
  readonly #client: Promise<Deno.ChildProcess | undefined>;
  readonly #input: Promise<WritableStreamDefaultWriter<Uint8Array> | undefined>;
  #waiting = 0;
  #isBehind = false;

  constructor(cmd: string, client: Promise<Deno.ChildProcess | undefined>, mask: (text: string) => string) {
    this.#mask = mask;
    this.#streams = { stdout: new SafeLines(mask), stderr: new SafeLines(mask) };
    this.#client = client;
    this.#input = client.then((client) => client?.stdin.getWriter());

    this.#sendText(`$ ${cmd}\n`);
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
    this.#sendText(`[${ending}]\n\n`);

    await settlesWithin(this.#flush(), FLUSH_MS);
  }

  async #flush(): Promise<void> {
    const [client, input] = await Promise.all([this.#client, this.#input]);
    if (!client || !input) return;

    const timer = setTimeout(() => killClient(client), FLUSH_MS);
    await Promise.allSettled([input.close(), client.status]);
    clearTimeout(timer);
  }

  #sendText(text: string): void {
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

const MAX_LINE_CHARACTERS = 65_536;
const TOO_LONG = "[a line too long to show]\n";

/** Shorter lines of a secret are not masked, because they would match ordinary text. */
const MIN_SECRET_LINE = 6;

/** Masks secrets in text that arrives line by line. Each line of a multi-line secret, such as a key, is masked too. */
export function lineMask(
  secrets: Pick<Secrets, "mask">,
  env: Environment,
): (text: string) => string {
  const lines = Object.values(env)
    .filter((value) => /[\r\n]/.test(value) && secrets.mask(value) !== value)
    .flatMap((value) => value.split(/[\r\n]+/))
    .filter((line) => line.length >= MIN_SECRET_LINE);

  return (text) => lines.reduce((rest, line) => rest.replaceAll(line, "[secret]"), secrets.mask(text));
}

/** Splits a stream into whole lines, so that no secret is cut in two, and removes terminal control sequences. */
class SafeLines {
  readonly #mask: (text: string) => string;
  readonly #decoder = new TextDecoder();
  /** Absent while the rest of a long line is being passed over. */
  #held: string | undefined = "";

  constructor(mask: (text: string) => string) {
    this.#mask = mask;
  }

  /** The lines that these bytes complete. A carriage return ends one too, which lets a progress bar move. */
  push(bytes: Uint8Array): string {
    let text = this.#decoder.decode(bytes, { stream: true });

    if (this.#held === undefined) {
      const end = text.search(/[\r\n]/);
      if (end === -1) return "";
      text = text.slice(end + 1);
    }

    const cut = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
    const lines = cut === 0 ? "" : this.#clean((this.#held ?? "") + text.slice(0, cut));
    this.#held = cut === 0 ? (this.#held ?? "") + text : text.slice(cut);
    if (this.#held.length <= MAX_LINE_CHARACTERS) return lines;

    this.#held = undefined;
    return lines + TOO_LONG;
  }

  /** The last line, if nothing ended it. */
  end(): string {
    return this.#held ? `${this.#clean(this.#held)}\n` : "";
  }

  /** Masks last, because removing a colour code from the middle of a secret makes the secret whole again. */
  #clean(text: string): string {
    return this.#mask(stripVTControlCharacters(text).replace(/[^\P{Cc}\t\r\n]/gu, ""));
  }
}
