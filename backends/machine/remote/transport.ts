import type { Environment } from "../../../runtime/lib/environment.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";

/**
 * What a provider implements: a way to run bash somewhere else. The terminal, the file tools, processes and native
 * scripts are built on it once, for all providers.
 */
export interface RemoteTransport extends AsyncDisposable {
  /** The workspace: absolute, or from the home folder there. It is created if it is missing. */
  readonly folder: string;

  /** Whether the machine is billed while it is awake. If so, no shell is kept open on it between calls. */
  readonly isMetered?: boolean;

  /**
   * Starts `bash -c script`, with no terminal. It reconnects, restarts or wakes the machine if necessary, and queues if
   * channels are limited, but never runs a script twice. Throws the `ToolError` "unavailable" with a hint. Other users
   * can see `script`, so it must hold no secret.
   */
  exec(script: string, options: ExecOptions): Promise<Channel>;

  /** Like `exec`, but only if it need neither connect nor wait. It is used to start a command's shell in advance. */
  execIfFree?(script: string): Promise<Channel | undefined>;

  /** Creates a file, faster than a command's input would. `false` if it cannot be done this way. */
  upload?(path: string, bytes: Uint8Array, signal: AbortSignal): Promise<boolean>;

  /** Reads part of a regular file, likewise. `undefined` if it cannot be done this way. */
  download?(
    path: string,
    range: { start: number; length: number },
    signal: AbortSignal,
  ): Promise<Uint8Array | undefined>;
}

export interface ExecOptions {
  signal: AbortSignal;
  /** It is a user's command, which a provider may give a container of its own. The rest all share one machine. */
  isCommand?: boolean;
}

/** A running script. Its three streams carry any bytes, unchanged, and closing `stdin` is the end of its input. */
export interface Channel {
  readonly stdin: WritableStream<Uint8Array>;
  /** Both end, without an error, when the script's outputs do, when the channel is closed, and when it is lost. */
  readonly stdout: ReadableStream<Uint8Array>;
  readonly stderr: ReadableStream<Uint8Array>;

  /** Whether it runs in its own container, so that closing the channel ends everything that it started. */
  readonly hasOwnContainer?: boolean;

  /** Releases the streams and the channel's slot. Safe to call at any time, and more than once. It never rejects. */
  close(): Promise<void>;
}

export interface RemoteDeps<Config> {
  config: Config;
  /** `terminal.cwd`, if it is set. It comes before the provider's own default. */
  cwd?: string;
  /** The host's environment, with the secrets of `.env`. */
  env: Environment;
  /** The variables that commands receive. They are sent in each shell's input, so a provider need not pass them. */
  passed: Readonly<Record<string, string>>;
  /** The workspace on this machine. */
  hostWorkspace: string;
  /** Talaria's home folder on this machine. */
  hostHome: string;
  /** Twelve hex digits that stand for one home folder, owner and workspace, in every process. */
  identity: string;
  /**
   * Present for the machine of one row of a batch. It is new, shares no workspace with any other, and is destroyed
   * when it is disposed of.
   */
  throwaway?: { image?: string };
  notify: Notify;
  signal: AbortSignal;
}

/** The process name of a host's control shell, and of the keeper of each background process. */
export const HOLDER = "talaria-holder";

/**
 * Shell text that succeeds while a host or a background process is using the machine. A host's shell ends with the
 * host, however that ends, so a container that is not held can be removed.
 */
export const IS_HELD = `grep -qs '^${HOLDER.slice(0, -1)}[${HOLDER.at(-1)}]' /proc/[0-9]*/cmdline`;
