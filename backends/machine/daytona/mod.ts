import { Buffer } from "node:buffer";
import type { FileSystem, Sandbox } from "@daytona/sdk";
import { untilAborted } from "../../../runtime/lib/async.ts";
import type { Channel, ExecOptions, RemoteDeps, RemoteTransport } from "../remote/transport.ts";
import { type Client, openClient } from "./client.ts";
import type { DaytonaConfig } from "./config.ts";
import { KeepAwake } from "./keep_awake.ts";
import { NamedSandbox } from "./named_sandbox.ts";
import { Session } from "./session.ts";

/** A Daytona sandbox. Nothing is asked of the service until the first script. */
export function openDaytona(deps: RemoteDeps<DaytonaConfig>): Promise<RemoteTransport> {
  return Promise.try(() => new DaytonaTransport(deps));
}

class DaytonaTransport implements RemoteTransport {
  readonly folder: string;
  readonly isMetered = true;

  readonly #client: Client;
  readonly #sandbox: NamedSandbox;
  readonly #keepAwake: KeepAwake;
  readonly #sessions = new Set<Session>();
  readonly #disposal = new AbortController();
  #transfers = 0;

  constructor(deps: RemoteDeps<DaytonaConfig>) {
    this.folder = deps.cwd ?? "workspace";
    this.#client = openClient(deps);
    this.#sandbox = new NamedSandbox(this.#client.sdk, deps);
    this.#keepAwake = new KeepAwake({
      idleSeconds: deps.config.timeout_idle_seconds,
      sandbox: () => this.#sandbox.latest,
      // A throwaway that stopped between two calls would be deleted.
      isBusy: () => deps.throwaway !== undefined || this.#sessions.size > 0 || this.#transfers > 0,
    });
  }

  async exec(script: string, options: ExecOptions): Promise<Channel> {
    const signal = AbortSignal.any([options.signal, this.#disposal.signal]);
    signal.throwIfAborted();

    try {
      // Trying is the cheapest way to learn that it is still awake.
      const { latest } = this.#sandbox;
      let session = latest && await this.#openSession(latest, signal).catch(() => signal.throwIfAborted());
      session ||= await this.#openSession(await untilAborted(this.#sandbox.wake(), signal), signal);

      this.#keepAwake.noteUse();
      return session.run(script);
    } catch (thrown) {
      signal.throwIfAborted();
      throw this.#client.explain(thrown);
    }
  }

  async upload(path: string, bytes: Uint8Array, signal: AbortSignal): Promise<boolean> {
    return await this.#transfer(path, signal, ({ fs }) => uploadFile(fs, path, bytes)) ?? false;
  }

  download(path: string, range: { start: number; length: number }, signal: AbortSignal) {
    return this.#transfer(path, signal, ({ fs }) => downloadRange(fs, path, range, signal));
  }

  /** A named sandbox is left for the service to stop: another host, or a background process, may be using it. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#disposal.abort();
    this.#keepAwake[Symbol.dispose]();

    await Promise.all([...this.#sessions].map((session) => session.close()));
    await this.#sandbox[Symbol.asyncDispose]();
    await this.#client.sdk[Symbol.asyncDispose]();
  }

  async #openSession(sandbox: Sandbox, signal: AbortSignal): Promise<Session> {
    const session = new Session(sandbox.process, () => this.#sessions.delete(session));
    this.#sessions.add(session);

    try {
      await untilAborted(session.open(), signal);
      return session;
    } catch (thrown) {
      session.close();
      throw thrown;
    }
  }

  /** After any failure a script does the work instead, which wakes the sandbox and words the error as usual. */
  async #transfer<T>(path: string, signal: AbortSignal, move: (sandbox: Sandbox) => Promise<T>) {
    const { latest } = this.#sandbox;
    if (!latest || !survivesMultipart(path)) return undefined;

    this.#transfers++;
    try {
      return await untilAborted(move(latest), signal);
    } catch {
      signal.throwIfAborted();
      return undefined;
    } finally {
      this.#transfers--;
    }
  }
}

/** A path travels in multipart fields and headers, which rewrite line ends, quotes, backslashes and outer spaces. */
function survivesMultipart(path: string): boolean {
  return /^\/[^\p{Cc}"\\]*$/u.test(path) && path === path.trim();
}

/** Uses the file API, which is much faster than a session's lines of text. */
async function uploadFile(files: FileSystem, path: string, bytes: Uint8Array): Promise<boolean> {
  await files.uploadFile(Buffer.from(bytes), path);

  // On Deno, the SDK does not look at the answer to an upload.
  const { isDir, size } = await files.getFileDetails(path);
  return !isDir && size === bytes.length;
}

async function downloadRange(
  files: FileSystem,
  path: string,
  { start, length }: { start: number; length: number },
  signal: AbortSignal,
): Promise<Uint8Array | undefined> {
  // A pipe would never end, and the files of /proc claim to be empty.
  const { mode, size } = await files.getFileDetails(path);
  if (!mode.startsWith("-") || size === 0) return undefined;

  const end = Math.min(start + length, size);
  const bytes = new Uint8Array(Math.max(0, end - start));
  if (bytes.length === 0) return bytes;

  // The API has no ranges: read from the top, and hang up after the last byte that is wanted.
  const hangUp = new AbortController();
  const stream = await files.downloadFileStream(path, { signal: AbortSignal.any([signal, hangUp.signal]) });
  let position = 0;

  for await (const chunk of stream as AsyncIterable<Uint8Array>) {
    const wanted = chunk.subarray(Math.max(0, start - position), Math.max(0, end - position));
    bytes.set(wanted, Math.min(Math.max(0, position - start), bytes.length));
    position += chunk.length;

    if (position >= end && end < size) {
      hangUp.abort();
      break;
    }
  }

  return position >= end ? bytes : undefined;
}
