import { closeSync, openSync } from "node:fs";
import { constants } from "node:os";
import { basename, dirname } from "node:path";
import { settlesWithin } from "../lib/async.ts";
import { ToolError } from "../lib/errors.ts";
import { type FramedChild, rejectFrame } from "../process/framed_child.ts";
import { type Frame, Kind, textOf } from "../process/frames.ts";
import { ForkedChild } from "./forked_child.ts";
import { CANNOT_FORK_STATUS, socketOf } from "./guest/process/options.ts";
import { processState } from "./process_state.ts";
import { notStarted } from "./sandbox.ts";

/** How often to measure the template. It grows a little as it warms up. */
const MEASURE_EVERY_MS = 250;

/** How long a template may take to collect its children when it is closed. */
const CLOSE_MS = 5000;

/** Forking does not work on this machine. The message says why. */
export class CannotForkError extends Error {}

/** The host's handle on a template: a warm process that forks a child for each run. Its children end with it. */
export class Template implements AsyncDisposable {
  readonly #process: FramedChild;
  readonly #listener: Deno.Listener;
  /** The requests that have no connection yet, in order. */
  readonly #forking = new Map<number, PromiseWithResolvers<ForkedChild>>();
  readonly #children = new Set<ForkedChild>();
  readonly #reaping = new Map<number, (how: string) => void>();
  readonly #ready = Promise.withResolvers<boolean>();
  #lastId = 0;
  #isRetired = false;
  #size = { bytes: 0, measuredAt: -Infinity };

  /** Resolves once the template and all of its children have ended. */
  readonly ended: Promise<unknown>;

  private constructor(process: FramedChild, listener: Deno.Listener) {
    this.#process = process;
    this.#listener = listener;
    process.onFrame = (frame) => this.#receive(frame);
    this.ended = Promise.all([this.#accept(), process.ended.then((how) => this.#onEnded(how))]);
  }

  /** Waits for a new template process to be ready. */
  static async boot(process: FramedChild, channel: string): Promise<Template> {
    let listener;
    try {
      listener = listenAt(socketOf(channel));
    } catch (error) {
      await process[Symbol.asyncDispose]();
      throw new CannotForkError(`listening at ${socketOf(channel)} failed: ${(error as Error).message}`);
    }

    const template = new Template(process, listener);
    if (await template.#ready.promise) return template;

    const [, reason] = (await process.ended).split(`exited with status ${CANNOT_FORK_STATUS}\n`);
    throw reason === undefined ? await notStarted(process) : new CannotForkError(reason);
  }

  get canFork(): boolean {
    return !this.#process.stopped && !this.#isRetired;
  }

  /** Its memory, all of which a new child shares. */
  async size(): Promise<number> {
    const now = performance.now();
    if (now - this.#size.measuredAt < MEASURE_EVERY_MS) return this.#size.bytes;

    const bytes = (await processState(this.#process.pid))?.bytes ?? this.#size.bytes;
    this.#size = { bytes, measuredAt: now };
    return bytes;
  }

  /** Returns a new child, which has yet to send its first frame. Set its `onFrame` before awaiting anything else. */
  fork(channel: string): Promise<ForkedChild> {
    if (!this.canFork) return Promise.reject(new ToolError("failed", "The sandbox did not start: its template ended."));

    const forked = Promise.withResolvers<ForkedChild>();
    this.#forking.set(++this.#lastId, forked);
    this.#process.send(Kind.fork, this.#lastId, channel);
    this.#updateIdle();
    return forked.promise;
  }

  /** The children go first, so that the template collects them. Not every container has an init that would. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#isRetired = true;
    await settlesWithin(this.#endChildren(), CLOSE_MS);
    await this.#process[Symbol.asyncDispose]();
    await this.ended;
  }

  async #endChildren(): Promise<void> {
    await Promise.allSettled(Array.from(this.#forking.values(), ({ promise }) => promise));
    await Promise.all(Array.from(this.#children, (child) => child[Symbol.asyncDispose]()));
  }

  async #accept(): Promise<void> {
    try {
      for await (const socket of this.#listener) {
        const [request] = this.#forking;
        if (request) this.#adopt(socket, ...request);
        else socket.close();
      }
    } catch (error) {
      // The host has run out of descriptors, and can no longer tell which connection answers which request.
      this.#retire(`the host could not accept its connection: ${(error as Error).message}`);
    }
  }

  #adopt(socket: Deno.Conn, id: number, { resolve }: PromiseWithResolvers<ForkedChild>): void {
    const child = new ForkedChild(socket, () => this.#reap(id));

    this.#forking.delete(id);
    this.#children.add(child);
    child.ended.then(() => {
      this.#children.delete(child);
      this.#endIfUnused();
    });
    this.#updateIdle();
    resolve(child);
  }

  #reap(id: number): Promise<string> {
    if (this.#process.stopped) return this.#process.ended;

    return new Promise((resolve) => {
      this.#reaping.set(id, resolve);
      this.#process.send(Kind.reap, id, "");
      this.#updateIdle();
    });
  }

  #receive(frame: Frame): void {
    if (frame.kind === Kind.ready) this.#ready.resolve(true);
    else if (frame.kind === Kind.failure) this.#retire(textOf(frame));
    else (this.#reaping.get(frame.id) ?? rejectFrame(frame))(describe(JSON.parse(textOf(frame))));

    if (frame.kind === Kind.reply) this.#reaping.delete(frame.id);
    this.#updateIdle();
  }

  /** Forks no more, as when the cache has been deleted or moved. The children can finish. */
  #retire(reason: string): void {
    this.#isRetired = true;
    for (const { reject } of this.#forking.values()) {
      reject(new ToolError("failed", `The sandbox did not start: ${reason}`));
    }
    this.#forking.clear();
    this.#endIfUnused();
  }

  #endIfUnused(): void {
    if (this.#isRetired && this.#children.size + this.#forking.size === 0) this.#process.kill();
  }

  async #onEnded(how: string): Promise<void> {
    this.#listener.ref();
    this.#listener.close();
    this.#ready.resolve(false);
    this.#retire(`its template ${how}`);

    for (const resolve of this.#reaping.values()) resolve(how);
    for (const child of this.#children) child.disconnect();
    await Promise.all(Array.from(this.#children, ({ ended }) => ended));
  }

  #updateIdle(): void {
    this.#process.setIdle(this.#forking.size + this.#reaping.size === 0);
  }
}

/** A socket's path can have only about 100 bytes, so it is reached through a descriptor of its folder. */
function listenAt(path: string): Deno.Listener {
  const folder = openSync(dirname(path), "r");

  try {
    const listener = Deno.listen({ transport: "unix", path: `/proc/self/fd/${folder}/${basename(path)}` });
    listener.unref();
    return listener;
  } finally {
    closeSync(folder);
  }
}

function describe({ code, signal, error }: { code?: number; signal?: number; error?: string }): string {
  if (error !== undefined) return `could not be started. ${error}`;
  if (!signal) return `exited with status ${code}`;

  const [name] = Object.entries(constants.signals).find(([, number]) => number === signal) ?? [`signal ${signal}`];
  return `was killed by ${name}`;
}
