/** The `readable-stream` package from npm, which is a copy of Node's module. */

import { Buffer, from } from "../node/buffer.ts";
import { blobs } from "../web/body.ts";
import { addWebAdapters } from "./stream_adapters.ts";
import type { StreamModule } from "./stream_types.ts";
import { requireVendored } from "./vendored.ts";

export const exports = requireVendored("readable-stream/lib/stream.js") as StreamModule;
addWebAdapters(exports);

async function buffer(source: AsyncIterable<unknown>): Promise<Buffer> {
  return Buffer.concat(await Array.fromAsync(source, (chunk) => from(chunk)));
}

const text = async (source: AsyncIterable<unknown>) => (await buffer(source)).toString();

Object.defineProperty(exports, "consumers", {
  value: {
    buffer,
    text,
    blob: async (source: AsyncIterable<unknown>) => new (blobs().Blob)([await buffer(source)]),
    arrayBuffer: async (source: AsyncIterable<unknown>) => (await buffer(source)).buffer,
    json: async (source: AsyncIterable<unknown>) => JSON.parse(await text(source)),
  },
});
