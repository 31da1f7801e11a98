import { Buffer } from "node:buffer";
import { untilAborted } from "../../../runtime/lib/async.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MAX_FRAME_BYTES } from "../../../runtime/lib/limits.ts";
import { quote, withoutComments } from "../../../runtime/lib/shell.ts";
import controlSource from "./control.sh" with { type: "text" };
import endTreeSource from "./end_tree.sh" with { type: "text" };
import filesSource from "./files.sh" with { type: "text" };
import { awaitStart, MARK, newMark, type Pieces, splitAt, upToMark } from "./marks.ts";
import { backendLost } from "./remote_shell.ts";
import { type Channel, HOLDER, type RemoteTransport } from "./transport.ts";

/** The functions that a request may call. The C locale keeps error messages in English, so that they can be parsed. */
export const LIBRARY: string = ["export LC_ALL=C", ...[endTreeSource, filesSource].map(withoutComments)].join("\n");

export interface ShellReply {
  stdout: Buffer;
  stderr: string;
  status: number;
}

/** A script that stays running on the machine to serve requests. It must end when its input does. */
export interface Helper {
  /** The text holds no NUL. A failure shows as the end of `output`. */
  send(text: string): void;
  /** Both of the script's outputs. It ends when the script does, when it is closed, and when the machine is lost. */
  readonly output: ReadableStream<Uint8Array>;
  /** Ends its input. Safe to call at any time, and more than once. It never rejects. */
  close(): Promise<void>;
}

const BATCH_DELAY_MS = 50;

const encoder = new TextEncoder();

/**
 * A shell that stays open on the machine and serves requests one at a time. A request costs a fork instead of a new
 * channel. It also gets through when commands hold every channel, which a request to kill them depends on.
 */
export class ControlShell {
  isAlive = true;

  readonly #channel: Channel;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  readonly #waiting: PromiseWithResolvers<ShellReply>[] = [];
  readonly #ended: Promise<void>;
  /** Present from the start of a helper until it has ended. */
  #helper?: { output?: ReadableStreamDefaultController<Uint8Array>; ended: PromiseWithResolvers<void> };
  #batch = "";
  #batchTimer?: ReturnType<typeof setTimeout>;

  private constructor(channel: Channel, answers: Pieces, helperOutput: Pieces) {
    this.#channel = channel;
    this.#input = channel.stdin.getWriter();
    this.#ended = this.#readAnswers(answers);
    this.#passHelperOutput(helperOutput).catch(() => {});
  }

  static async open(transport: RemoteTransport, signal: AbortSignal): Promise<ControlShell> {
    const mark = newMark();
    const script = [LIBRARY, withoutComments(controlSource)].join("\n");
    const channel = await transport.exec(`exec -a ${HOLDER} bash --norc -c ${quote(script)}`, { signal });

    const input = channel.stdin.getWriter();
    input.write(encoder.encode(`${mark}\n`)).catch(() => {});
    input.releaseLock();

    const [answers, errors] = [splitAt(mark, channel.stdout), splitAt(mark, channel.stderr)];
    const startupOutput = awaitStart(errors);
    const close = () => channel.close();
    signal.addEventListener("abort", close);

    const started = await upToMark(answers, MAX_FRAME_BYTES).catch(() => undefined);
    if (started) await startupOutput;
    signal.removeEventListener("abort", close);
    if (started) return new ControlShell(channel, answers, errors);

    await close();
    const output = (await startupOutput).output;
    throw new ToolError("unavailable", `The backend could not start bash, which it needs on its PATH. ${output}`);
  }

  run(text: string): Promise<ShellReply> {
    const answer = Promise.withResolvers<ShellReply>();
    if (!this.isAlive) return Promise.reject(backendLost());

    this.#waiting.push(answer);
    this.#sendText("run", text);
    return answer.promise;
  }

  /**
   * Starts a helper that shares this shell's channel. There is one at a time, so this waits for the last to end. The
   * shell serves no request while the helper's input is full.
   */
  async startHelper(script: string, signal: AbortSignal): Promise<Helper> {
    while (this.#helper) await untilAborted(this.#helper.ended.promise, signal);
    if (!this.isAlive) throw backendLost();

    const output = new ReadableStream<Uint8Array>({
      start: (output) => void (this.#helper = { output, ended: Promise.withResolvers() }),
      cancel: () => void (helper.output = undefined),
    });
    const helper = this.#helper!;
    this.#sendText("start", script);

    return {
      output,
      send: (text) => void (helper.output && this.#sendText("send", text)),
      close: () => Promise.resolve(this.#helper === helper ? this.#stopHelper() : undefined),
    };
  }

  /** Sends a request that has no reply. */
  send(line: string): void {
    const text = this.#batch + line;
    this.#batch = "";
    clearTimeout(this.#batchTimer);
    if (this.isAlive && text !== "") this.#input.write(encoder.encode(text)).catch(() => {});
  }

  /** Like `send`, but waits briefly so that the request can share a packet with the next. */
  sendSoon(line: string): void {
    if (!this.isAlive) return;
    if (this.#batch === "") this.#batchTimer = setTimeout(() => this.send(""), BATCH_DELAY_MS);
    this.#batch += line;
  }

  /** Waits up to `timeoutMs` for the shell to kill what it watches and exit. */
  async close(timeoutMs: number): Promise<void> {
    const timer = setTimeout(() => this.#channel.close(), timeoutMs);
    this.send("");
    this.#input.close().catch(() => {});
    await this.#ended;
    clearTimeout(timer);
  }

  #sendText(verb: string, text: string): void {
    this.send(`${verb} ${Buffer.byteLength(text)}\n${text}\0`);
  }

  #stopHelper(): void {
    if (!this.#helper) return;

    this.send("stop\n");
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
    clearTimeout(this.#batchTimer);
    this.#forgetHelper();
    await this.#channel.close();
    for (const { reject } of this.#waiting.splice(0)) reject(backendLost());
  }
}
