import type { Environment } from "../../../runtime/lib/environment.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";

/**
 * All that a provider has to offer: a way to run bash somewhere else. The terminal, the file tools, processes and
 * native scripts are built on it, once for all providers.
 */
export interface RemoteTransport extends AsyncDisposable {
  /** The workspace: absolute, or from the home folder there. It is created if it is missing. */
  readonly folder: string;

  /** Whether it is paid for while it is awake. No shell is then kept open on it between calls. */
  readonly isMetered?: boolean;

  /**
   * Starts `bash -c script`, with no terminal. It reconnects, restarts or wakes the machine if it must, and waits its
   * turn if there is a limit; but it never runs a script twice. Throws the `ToolError` "unavailable" with the way out.
   * Other users can see `script`, so it holds no secret.
   */
  exec(script: string, options: ExecOptions): Promise<Channel>;

  /** The same, but only if it need neither connect nor wait. With it, a command's shell can be started ahead of time. */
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

  /** Whether it runs apart from the machine, so that closing the channel ends all that it started. */
  readonly isApart?: boolean;

  /** Lets go of the streams, and of its turn. Safe to call at any time, and more than once. It never rejects. */
  close(): Promise<void>;
}

/** What a provider is opened with. */
export interface RemoteDeps<Config> {
  config: Config;
  /** `terminal.cwd`, if it is set. It comes before the provider's own default. */
  cwd?: string;
  /** The host's environment, with the secrets of `.env`. */
  env: Environment;
  /** The variables that commands are to get. They reach them through their input, and need nothing of a provider. */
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

/** The name under which a host's standing shell, and the keeper of each background process, show in a process list. */
export const HOLDER = "talaria-holder";

/**
 * Shell text that succeeds while a host or a background process is using the machine. A host's shell ends with the
 * host, however that ends, so a container that is not held can be removed.
 */
export const IS_HELD = `grep -qs '^${HOLDER.slice(0, -1)}[${HOLDER.at(-1)}]' /proc/[0-9]*/cmdline`;
