import { Buffer } from "node:buffer";

/** Yielded by `splitAt` in place of each mark. */
export const MARK = Symbol("mark");

/** A random delimiter. Its first byte does not occur in text, so `splitAt` never has to hold text back. */
export function newMark(): string {
  return `\x1e${crypto.randomUUID()}`;
}

export type Pieces = AsyncGenerator<Uint8Array | typeof MARK>;

/** The chunks of a stream, cut wherever `mark` stands in it. */
export async function* splitAt(
  mark: string,
  stream: ReadableStream<Uint8Array>,
): Pieces {
  const pattern = Buffer.from(mark);
  let rest: Buffer = Buffer.alloc(0);

  for await (const chunk of stream) {
    rest = rest.length > 0 ? Buffer.concat([rest, chunk]) : Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);

    for (let at = rest.indexOf(pattern); at >= 0; at = rest.indexOf(pattern)) {
      if (at > 0) yield plain(rest.subarray(0, at));
      yield MARK;
      rest = rest.subarray(at + pattern.length);
    }

    const start = rest.lastIndexOf(pattern[0]!);
    const mayBeMark = start >= 0 && rest.subarray(start).equals(pattern.subarray(0, rest.length - start));
    const safeLength = mayBeMark ? start : rest.length;
    if (safeLength > 0) yield plain(rest.subarray(0, safeLength));
    rest = rest.subarray(safeLength);
  }
  if (rest.length > 0) yield plain(rest);
}

/** The bytes up to the next mark, or `undefined` if the stream ends first. Throws if there are more than `maxBytes`. */
export async function upToMark(pieces: Pieces, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;

  for (let next = await pieces.next(); !next.done; next = await pieces.next()) {
    if (next.value === MARK) return Buffer.concat(chunks);

    chunks.push(next.value);
    if ((size += next.value.length) > maxBytes) throw new RangeError("The machine sent more than it was asked for.");
  }
}

/** Reads up to the mark that a script prints when it is ready. `output` is the end of what came before it. */
export async function awaitStart(pieces: Pieces): Promise<{ hasStarted: boolean; output: string }> {
  let text = "";

  while (true) {
    const { done, value } = await pieces.next().catch(() => ({ done: true, value: undefined } as const));
    if (done || value === MARK) return { hasStarted: !done, output: text.trim() || "It said nothing." };
    text = (text + new TextDecoder().decode(value)).slice(-500);
  }
}

function plain({ buffer, byteOffset, length }: Buffer): Uint8Array {
  return new Uint8Array(buffer, byteOffset, length);
}
