/// <reference lib="esnext.disposable" />

/** Text or bytes, by path. */
export type Files = Record<string, string | Uint8Array>;

interface Cancellable {
  signal?: AbortSignal;
}

export interface Workspaces {
  create(options?: { files?: Files; ttlSeconds?: number } & Cancellable): Promise<Workspace>;
  /** A workspace that exists, such as a run's. This makes no request. */
  get(id: string): Workspace;
}

/** A folder on the server. `await using` deletes it. */
export interface Workspace extends AsyncDisposable {
  readonly id: string;
  /** As it was when `create` made the workspace. */
  readonly expiresAt?: string;

  /** A Blob or a stream is sent as it is read. */
  upload(
    path: string,
    content: string | Uint8Array | ArrayBuffer | Blob | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array | string>,
    options?: Cancellable,
  ): Promise<{ path: string; size: number }>;
  download(path: string, options?: Cancellable): Promise<ReadableStream<Uint8Array>>;
  readBytes(path: string, options?: Cancellable): Promise<Uint8Array>;
  readText(path: string, options?: Cancellable): Promise<string>;
  list(
    options?: Cancellable,
  ): Promise<{ files: { path: string; size: number; modified_at: string }[]; truncated: boolean }>;
  /** Removes one file. */
  remove(path: string, options?: Cancellable): Promise<void>;
  /** Removes the whole workspace. */
  delete(options?: Cancellable): Promise<void>;
}
