import type { Buffer } from "node:buffer";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import { MAX_FRAME_BYTES } from "../../../../runtime/lib/limits.ts";
import { quote, withoutComments } from "../../../../runtime/lib/shell.ts";
import type { RemoteConnection } from "../connection.ts";
import type { Helper } from "../control_shell.ts";
import { awaitStart, newMark, type Pieces, splitAt, upToMark } from "../marks.ts";
import { backendLost } from "../remote_shell.ts";
import pythonSource from "./helper.py" with { type: "text" };
import bashSource from "./helper.sh" with { type: "text" };
import launchSource from "./launch.sh" with { type: "text" };
import { encodeRequest, malformedReply, parseFailure, type Request } from "./protocol.ts";

export interface Timing {
  /** How long the helper stays with no request and no open descriptor. */
  idleMs: number;
  /** How long the helper waits for a request before assuming that the host is dead. Not every provider signals that. */
  timeoutSeconds: number;
}

interface Call extends PromiseWithResolvers<Buffer> {
  operation: string;
  text: string;
}

/** Enough for two paths in a program's message, with every byte escaped. */
const MAX_FAILURE_BYTES = 64 * 1024;

/** What any pipe can buffer. More would block the control shell for as long as a slow call takes. */
const MAX_UNANSWERED_BYTES = 4096;

const PINGS_PER_TIMEOUT = 4;

/** One helper process, from its start until it ends. Its descriptors and locks end with it. */
export class Session {
  isAlive = true;

  readonly #helper: Helper;
  readonly #timing: Timing;
  readonly #unsent: Call[] = [];
  readonly #unanswered: Call[] = [];
  #openFiles = 0;
  #timer?: ReturnType<typeof setTimeout>;

  private constructor(helper: Helper, replies: Pieces, timing: Timing) {
    this.#helper = helper;
    this.#timing = timing;
    this.#readReplies(replies).then(() => this.close(), () => this.close(malformedReply()));
  }

  static async start(connection: RemoteConnection, timing: Timing, signal: AbortSignal): Promise<Session> {
    const variables = { python: pythonSource, bash: withoutComments(bashSource), timeout: `${timing.timeoutSeconds}` };
    const assignments = Object.entries(variables).map(([name, value]) => `${name}=${quote(value)}`);
    const script = [...assignments, withoutComments(launchSource)].join("\n");
    let output = "";

    // A connection that died while it was idle shows that only when it is used.
    for (let attempt = 0; attempt < 2; attempt++) {
      const helper = await connection.startHelper(script, signal);
      const close = () => helper.close();
      signal.addEventListener("abort", close);
      if (signal.aborted) close();

      const mark = newMark();
      const replies = splitAt(mark, helper.output);
      helper.send(`${mark}\n`);
      const start = await awaitStart(replies);

      signal.removeEventListener("abort", close);
      if (start.hasStarted && !signal.aborted) return new Session(helper, replies, timing);

      await close();
      signal.throwIfAborted();
      output = start.output;
    }
    throw new ToolError(
      "unavailable",
      `The backend could not start its file helper, which needs python3 or bash 4.1. ${output}`,
    );
  }

  /** Calls are made in order. One need not wait for the reply to the last before it is sent. */
  call(request: Request, bytes?: Uint8Array): Promise<Buffer> {
    if (!this.isAlive) return Promise.reject(backendLost());

    const call = { ...Promise.withResolvers<Buffer>(), operation: request[0], text: encodeRequest(request, bytes) };
    clearTimeout(this.#timer);
    this.#unsent.push(call);
    this.#send();
    return call.promise;
  }

  /** The calls that are under way reject with `error`. */
  close(error: unknown = backendLost()): Promise<void> {
    this.isAlive = false;
    clearTimeout(this.#timer);
    for (const { reject } of [...this.#unanswered.splice(0), ...this.#unsent.splice(0)]) reject(error);
    return this.#helper.close();
  }

  #send(): void {
    let bytes = this.#unanswered.reduce((sum, { text }) => sum + text.length, 0);

    for (let call = this.#unsent[0]; call; call = this.#unsent[0]) {
      if (bytes > 0 && bytes + call.text.length > MAX_UNANSWERED_BYTES) return;

      bytes += call.text.length;
      this.#unanswered.push(this.#unsent.shift()!);
      this.#helper.send(call.text);
    }
  }

  /** Throws at a reply that is too long, or that nobody asked for. */
  async #readReplies(replies: Pieces): Promise<void> {
    while (true) {
      const value = await upToMark(replies, MAX_FRAME_BYTES);
      const failure = value && await upToMark(replies, MAX_FAILURE_BYTES);
      if (!value || !failure || !this.isAlive) return;

      const call = this.#unanswered.shift();
      if (!call) throw malformedReply();
      if (failure.length > 0) call.reject(parseFailure(failure.toString()));
      else call.resolve(value);

      if (call.operation === "open" && failure.length === 0) this.#openFiles++;
      if (call.operation === "close") this.#openFiles--;

      this.#send();
      if (this.#unanswered.length === 0) this.#waitIdle();
    }
  }

  #waitIdle(): void {
    const { idleMs, timeoutSeconds } = this.#timing;
    const ping = () => this.call(["ping"]).catch(() => {});

    this.#timer = this.#openFiles === 0
      ? setTimeout(() => this.close(), idleMs)
      : setTimeout(ping, timeoutSeconds * 1000 / PINGS_PER_TIMEOUT);
  }
}
