/** As much of Node's streams as the prelude itself uses. */

import type { Emitter } from "./events.ts";

export type Callback = (error?: unknown, value?: unknown) => void;

export interface Stream extends Emitter {
  readonly closed: boolean;
  push(chunk: unknown): boolean;
  end(): this;
  destroy(error?: unknown): this;
}

export type StreamModule =
  & Record<"Readable" | "Writable" | "Duplex" | "Transform", new (options?: object) => Stream>
  & {
    promises: { finished(stream: Stream, options: object): Promise<void> };
  };
