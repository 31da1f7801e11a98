import { Buffer } from "node:buffer";

/** Stands in a stream where the mark stood. */
export const MARK = Symbol("mark");

/** A mark that no output holds by chance. It starts with a byte that text does not, so text is never held back. */
export function newMark(): string {
  return `\x1e${crypto.randomUUID()}`;
}

/** The chunks of a stream, cut wherever `mark` stands in it. */
export async function* splitAt(
  mark: string,
  stream: ReadableStream<Uint8Array>,
): AsyncGenerator<Uint8Array | typeof MARK> {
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
    const sure = mayBeMark ? start : rest.length;
    if (sure > 0) yield plain(rest.subarray(0, sure));
    rest = rest.subarray(sure);
  }
  if (rest.length > 0) yield plain(rest);
}

/** All up to the next mark; or nothing, if the stream ends first. Past `maxBytes`, it throws. */
export async function upToMark(pieces: ReturnType<typeof splitAt>, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;

  for (let next = await pieces.next(); !next.done; next = await pieces.next()) {
    if (next.value === MARK) return Buffer.concat(chunks);

    chunks.push(next.value);
    if ((size += next.value.length) > maxBytes) throw new RangeError("The machine sent more than it was asked for.");
  }
}

function plain({ buffer, byteOffset, length }: Buffer): Uint8Array {
  return new Uint8Array(buffer, byteOffset, length);
}
