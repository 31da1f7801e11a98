import { Buffer } from "node:buffer";
import { untilAborted } from "../../../runtime/lib/async.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MAX_FRAME_BYTES } from "../../../runtime/lib/limits.ts";
import { quote, withoutComments } from "../../../runtime/lib/shell.ts";
import controlSource from "./control.sh" with { type: "text" };
import endTreeSource from "./end_tree.sh" with { type: "text" };
import filesSource from "./files.sh" with { type: "text" };
import { awaitStart, type Helper, type Pieces } from "./helper.ts";
import { MARK, newMark, splitAt, upToMark } from "./marked.ts";
import { lost } from "./remote_shell.ts";
import { type Channel, HOLDER, type RemoteTransport } from "./transport.ts";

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
  /** Present from the start of a helper until it has ended. */
  #helper?: { output?: ReadableStreamDefaultController<Uint8Array>; ended: PromiseWithResolvers<void> };
  #held = "";
  #holding?: ReturnType<typeof setTimeout>;

  private constructor(channel: Channel, answers: Pieces, helperOutput: Pieces) {
    this.#channel = channel;
    this.#input = channel.stdin.getWriter();
    this.#ended = this.#readAnswers(answers);
    this.#passHelperOutput(helperOutput).catch(() => {});
  }

  static async open(remote: RemoteTransport, signal: AbortSignal): Promise<ControlShell> {
    const mark = newMark();
    const script = [LIBRARY, withoutComments(controlSource)].join("\n");
    const channel = await remote.exec(`exec -a ${HOLDER} bash --norc -c ${quote(script)}`, { signal });

    const input = channel.stdin.getWriter();
    input.write(encoder.encode(`${mark}\n`)).catch(() => {});
    input.releaseLock();

    const [answers, errors] = [splitAt(mark, channel.stdout), splitAt(mark, channel.stderr)];
    const complaint = awaitStart(errors);
    const close = () => channel.close();
    signal.addEventListener("abort", close);

    const started = await upToMark(answers, MAX_FRAME_BYTES).catch(() => undefined);
    if (started) await complaint;
    signal.removeEventListener("abort", close);
    if (started) return new ControlShell(channel, answers, errors);

    await close();
    const said = (await complaint).said;
    throw new ToolError("unavailable", `The backend could not start bash, which it needs on its PATH. ${said}`);
  }

  run(text: string): Promise<Answer> {
    const answer = Promise.withResolvers<Answer>();
    if (!this.isAlive) return Promise.reject(lost());

    this.#waiting.push(answer);
    this.#tellText("run", text);
    return answer.promise;
  }

  /**
   * Starts a helper that shares this shell's channel. There is one at a time, so this waits for the last to end. The
   * shell serves no request while the helper's input is full.
   */
  async startHelper(script: string, signal: AbortSignal): Promise<Helper> {
    while (this.#helper) await untilAborted(this.#helper.ended.promise, signal);
    if (!this.isAlive) throw lost();

    const output = new ReadableStream<Uint8Array>({
      start: (output) => void (this.#helper = { output, ended: Promise.withResolvers() }),
      cancel: () => void (helper.output = undefined),
    });
    const helper = this.#helper!;
    this.#tellText("start", script);

    return {
      output,
      send: (text) => void (helper.output && this.#tellText("send", text)),
      close: () => Promise.resolve(this.#helper === helper ? this.#stopHelper() : undefined),
    };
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

  #tellText(verb: string, text: string): void {
    this.tell(`${verb} ${Buffer.byteLength(text)}\n${text}\0`);
  }

  #stopHelper(): void {
    if (!this.#helper) return;

    this.tell("stop\n");
    this.#helper.output?.close();
    this.#helper.output = undefined;
  }

  #forgetHelper(): void {
    this.#stopHelper();
    this.#helper?.ended.resolve();
    this.#helper = undefined;
  }

  async #passHelperOutput(pieces: Pieces): Promise<void> {
    for await (const piece of pieces) {
      if (piece === MARK) this.#forgetHelper();
      else this.#helper?.output?.enqueue(piece);
    }
  }

  async #readAnswers(pieces: Pieces): Promise<void> {
    const next = () => upToMark(pieces, 2 * MAX_FRAME_BYTES).catch(() => undefined);

    for (let stdout = await next(); stdout; stdout = await next()) {
      const [, status, stderr = ""] = /^(\d+) (.*)$/s.exec((await next())?.toString() ?? "") ?? [];
      if (status === undefined) break;
      this.#waiting.shift()?.resolve({ stdout, stderr, status: Number(status) });
    }

    this.isAlive = false;
    this.#forgetHelper();
    await this.#channel.close();
    for (const { reject } of this.#waiting.splice(0)) reject(lost());
  }
}
