import type { Buffer } from "node:buffer";
import { MAX_FRAME_BYTES } from "../../runtime/limits.ts";
import { quote, withoutComments } from "../../runtime/shell_text.ts";
import { ToolError } from "../../runtime/tool_error.ts";
import controlSource from "./control.sh" with { type: "text" };
import endTreeSource from "./end_tree.sh" with { type: "text" };
import filesSource from "./files.sh" with { type: "text" };
import { newMark, splitAt, upToMark } from "./marked.ts";
import { type Channel, HOLDER, type Remote } from "./remote.ts";
import { lost } from "./remote_shell.ts";

/** The functions that a request may call. Messages must be in English to be understood. */
export const LIBRARY: string = ["export LC_ALL=C", ...[endTreeSource, filesSource].map(withoutComments)].join("\n");

export interface Answer {
  stdout: Buffer;
  stderr: string;
  status: number;
}

const HOLD_MS = 50;

const encoder = new TextEncoder();

/**
 * A shell that stays open on the machine. A request to it costs a fork and not a new channel, and gets through when
 * commands hold every channel there is, as one to kill them must. Requests are served one at a time.
 */
export class ControlShell {
  isAlive = true;

  readonly #channel: Channel;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  readonly #waiting: PromiseWithResolvers<Answer>[] = [];
  readonly #ended: Promise<void>;
  #held = "";
  #holding?: ReturnType<typeof setTimeout>;

  private constructor(channel: Channel, pieces: ReturnType<typeof splitAt>) {
    this.#channel = channel;
    this.#input = channel.stdin.getWriter();
    this.#ended = this.#readAnswers(pieces);
  }

  static async open(remote: Remote, signal: AbortSignal): Promise<ControlShell> {
    const mark = newMark();
    const script = [`mark=${quote(mark)}`, LIBRARY, withoutComments(controlSource)].join("\n");
    const channel = await remote.exec(`exec -a ${HOLDER} bash --norc -c ${quote(script)}`, { signal });

    const complaint = new Response(channel.stderr).text().catch(() => "");
    const pieces = splitAt(mark, channel.stdout);
    const close = () => channel.close();
    signal.addEventListener("abort", close);

    const started = await upToMark(pieces, MAX_FRAME_BYTES).catch(() => undefined);
    signal.removeEventListener("abort", close);
    if (started) return new ControlShell(channel, pieces);

    await close();
    const said = (await complaint).trim().slice(-500) || "It said nothing.";
    throw new ToolError("unavailable", `The backend could not start bash, which it needs on its PATH. ${said}`);
  }

  run(text: string): Promise<Answer> {
    const answer = Promise.withResolvers<Answer>();
    if (!this.isAlive) return Promise.reject(lost());

    this.#waiting.push(answer);
    this.tell(`run ${encoder.encode(text).length}\n${text}\0`);
    return answer.promise;
  }

  /** A request that has no answer. */
  tell(line: string): void {
    const text = this.#held + line;
    this.#held = "";
    clearTimeout(this.#holding);
    if (this.isAlive && text !== "") this.#input.write(encoder.encode(text)).catch(() => {});
  }

  /** The same, for one that can wait a moment for the next, and so share its packet. */
  tellSoon(line: string): void {
    if (this.#held === "") this.#holding = setTimeout(() => this.tell(""), HOLD_MS);
    this.#held += line;
  }

  /** Waits a while for the shell to end what it watches, and to stop holding the machine. */
  async close(patienceMs: number): Promise<void> {
    const timer = setTimeout(() => this.#channel.close(), patienceMs);
    this.tell("");
    this.#input.close().catch(() => {});
    await this.#ended;
    clearTimeout(timer);
  }

  async #readAnswers(pieces: ReturnType<typeof splitAt>): Promise<void> {
    const next = () => upToMark(pieces, 2 * MAX_FRAME_BYTES).catch(() => undefined);

    for (let stdout = await next(); stdout; stdout = await next()) {
      const [, status, stderr = ""] = /^(\d+) (.*)$/s.exec((await next())?.toString() ?? "") ?? [];
      if (status === undefined) break;
      this.#waiting.shift()?.resolve({ stdout, stderr, status: Number(status) });
    }

    this.isAlive = false;
    await this.#channel.close();
    for (const { reject } of this.#waiting.splice(0)) reject(lost());
  }
}
