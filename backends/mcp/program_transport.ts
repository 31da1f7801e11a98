import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import {
  deserializeMessage,
  type JSONRPCMessage,
  SdkError,
  SdkErrorCode,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { settlesWithin } from "../../runtime/lib/async.ts";
import { MAX_FRAME_BYTES, MIB } from "../../runtime/lib/limits.ts";
import { killGroup, type Reaper } from "../../runtime/process/reaper.ts";
import { wrapCallResult } from "./call_result.ts";

const KEPT_STDERR_CHARS = 1000;

/** How long a program has to exit by itself after its stdin is closed. */
const GRACE_MS = 2000;

interface Program {
  command: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
}

/**
 * MCP over a child process's stdio. The SDK's own transport signals only one process, which leaves a server running
 * behind a wrapper such as `npx`. This one kills the whole process group, even when the host is killed.
 */
export class ProgramTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** The end of the program's stderr. The SDK recognises a stdio transport by this property and `pid`. */
  stderr = "";

  readonly #program: Program;
  readonly #reaper: Reaper;
  #unfinishedLine = "";
  #child?: ChildProcessWithoutNullStreams;
  #ended?: Promise<void>;

  constructor(program: Program, reaper: Reaper) {
    this.#program = program;
    this.#reaper = reaper;
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  async start(): Promise<void> {
    const { command, args, ...options } = this.#program;
    const child = this.#child = spawn(command, args, { ...options, detached: true });
    await once(child, "spawn").catch((error) => {
      if (error.code !== "ENOENT") throw error;
      throw new Error(
        `There is no program ${command} (ENOENT). Install it or give its full path, with its arguments in args`,
      );
    });

    child.stdin.on("error", (error) => this.onerror?.(error));
    child.stdout.setEncoding("utf8").on("data", (chunk) => this.#receive(chunk));
    child.stderr.setEncoding("utf8").on(
      "data",
      (chunk) => this.stderr = (this.stderr + chunk).slice(-KEPT_STDERR_CHARS),
    );

    const guarding = this.#reaper.guard(child.pid!);
    this.#ended = this.#cleanUpAfterExit(child, guarding);
    await guarding;
  }

  send(message: JSONRPCMessage): Promise<void> {
    const stdin = this.#child?.stdin;
    if (!stdin?.writable) return Promise.reject(new SdkError(SdkErrorCode.NotConnected, "Not connected"));
    return new Promise((resolve) => stdin.write(serializeMessage(message), () => resolve()));
  }

  async close(): Promise<void> {
    const timer = setTimeout(() => this.kill(), GRACE_MS);
    this.#child?.stdin?.end();
    await this.#ended;
    clearTimeout(timer);
  }

  kill(): void {
    if (this.pid !== undefined) killGroup(this.pid);
  }

  async #cleanUpAfterExit(child: ChildProcessWithoutNullStreams, guarding: Promise<Disposable>): Promise<void> {
    const drained = new Promise((resolve) => child.once("close", resolve));
    await new Promise((resolve) => child.once("exit", resolve));
    this.kill();
    this.#child = undefined;
    (await guarding)[Symbol.dispose]();

    // A process that has left the group may hold the pipes for ever.
    await settlesWithin(drained, GRACE_MS);

    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
    this.onclose?.();
  }

  #receive(chunk: string): void {
    const lines = chunk.split("\n");
    lines[0] = this.#unfinishedLine + lines[0];
    this.#unfinishedLine = lines.pop()!;

    for (const line of lines) {
      try {
        this.onmessage?.(deserializeMessage(wrapCallResult(line)));
      } catch (error) {
        // Some servers log to stdout.
        if (!(error instanceof SyntaxError)) this.onerror?.(error as Error);
      }
    }

    if (this.#unfinishedLine.length > MAX_FRAME_BYTES) {
      this.#unfinishedLine = "";
      this.stderr = `It sent a message of more than ${MAX_FRAME_BYTES / MIB} MiB.`;
      this.kill();
    }
  }
}
