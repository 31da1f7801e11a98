/** `fromWeb` and `toWeb` of Node's streams, which `readable-stream` leaves out. */

import { streams } from "../web/body.ts";
import { bytesOf } from "../web/text_coding.ts";
import type { Callback, Stream, StreamModule } from "./stream_types.ts";

type Source = Stream & AsyncIterable<unknown> & { readableObjectMode: boolean };
type Sink = Stream & { write(chunk: unknown, done: Callback): boolean };
type Pair = { readable: ReadableStream<unknown>; writable: WritableStream<unknown> };

export function addWebAdapters({ Readable, Writable, Duplex, promises }: StreamModule): void {
  function readableToWeb(source: Source): ReadableStream<unknown> {
    const chunks = source[Symbol.asyncIterator]();
    // The iterator reports an error at the next read, but listens only from the first.
    source.on("error", () => {});

    return new (streams().ReadableStream)({
      async pull(controller) {
        const { done, value } = await chunks.next();
        if (done) controller.close();
        else controller.enqueue(value instanceof Uint8Array && !source.readableObjectMode ? bytesOf(value) : value);
      },
      cancel: () => void source.destroy(),
    });
  }

  function writableToWeb(sink: Sink): WritableStream<unknown> {
    return new (streams().WritableStream)({
      start: (controller) => void sink.on("error", (error) => controller.error(error)),
      write: (chunk) =>
        new Promise((resolve, reject) => sink.write(chunk, (error) => error ? reject(error) : resolve())),
      close: () => promises.finished(sink.end(), { readable: false }),
      abort: (reason) => void sink.destroy(reason),
    });
  }

  Object.assign(Readable, {
    fromWeb: (readable: Pair["readable"], options?: object) => new Readable({ ...options, ...overWeb({ readable }) }),
    toWeb: readableToWeb,
  });
  Object.assign(Writable, {
    fromWeb: (writable: Pair["writable"], options?: object) => new Writable({ ...options, ...overWeb({ writable }) }),
    toWeb: writableToWeb,
  });
  Object.assign(Duplex, {
    fromWeb: (pair: Pair, options?: object) => new Duplex({ ...options, ...overWeb(pair) }),
    toWeb: (duplex: Source & Sink) => ({ readable: readableToWeb(duplex), writable: writableToWeb(duplex) }),
  });
}

/** The methods of one of Node's streams that reads from a web stream, writes to one, or does both. */
function overWeb({ readable, writable }: Partial<Pair>): object {
  const [reader, writer] = [readable?.getReader(), writable?.getWriter()];
  if (!reader && !writer) throw new TypeError("fromWeb takes a web stream.");

  return {
    read(this: Stream): void {
      reader!.read().then(({ done, value }) => this.push(done ? null : value), (error) => this.destroy(error));
    },
    write(chunk: unknown, _encoding: string, done: Callback): void {
      writer!.write(chunk).then(() => done(), done);
    },
    final(done: Callback): void {
      writer!.close().then(() => done(), done);
    },
    destroy(error: unknown, done: Callback): void {
      Promise.allSettled([reader?.cancel(error), writer?.abort(error)]).then(() => done(error));
    },
  };
}
