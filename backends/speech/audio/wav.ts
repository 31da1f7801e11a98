import { Buffer } from "node:buffer";

interface Wav {
  /** The body of the "fmt " chunk. */
  layout: Buffer;
  /** Whole frames only. */
  samples: Buffer;
}

const MIN_LAYOUT_BYTES = 16;
const FRAME_SIZE_AT = 12;

export function readWav(file: Buffer): Wav | undefined {
  if (file.toString("latin1", 0, 4) !== "RIFF" || file.toString("latin1", 8, 12) !== "WAVE") return undefined;
  let layout: Buffer | undefined;

  for (let at = 12; at + 8 <= file.length;) {
    const name = file.toString("latin1", at, at + 4);
    const size = file.readUInt32LE(at + 4);
    at += 8;

    if (name === "fmt ") layout = file.subarray(at, at + size);
    if (name === "data" && layout && layout.length >= MIN_LAYOUT_BYTES) {
      // A writer that streams does not know the size, and gives 0 or one that is too large.
      const length = Math.min(size || Infinity, file.length - at);
      return { layout, samples: file.subarray(at, at + length - length % (layout.readUInt16LE(FRAME_SIZE_AT) || 1)) };
    }
    at += size + size % 2;
  }
  return undefined;
}

/** One header for all the samples, or `undefined` if the files differ in rate, width or channels. */
export function joinWav(files: readonly Buffer[]): Buffer | undefined {
  const wavs = files.map((file) => readWav(file)!);
  const { layout } = wavs[0]!;

  if (!wavs.every((wav) => wav.layout.equals(layout))) return undefined;
  return writeWav(layout, wavs.map(({ samples }) => samples));
}

/** Makes a file of raw PCM: one channel of 16-bit little-endian samples. */
export function wrapPcm(samples: Uint8Array, rate: number): Buffer {
  const layout = Buffer.alloc(MIN_LAYOUT_BYTES);
  layout.writeUInt16LE(1, 0); // Integer PCM.
  layout.writeUInt16LE(1, 2); // Channels.
  layout.writeUInt32LE(rate, 4);
  layout.writeUInt32LE(rate * 2, 8);
  layout.writeUInt16LE(2, FRAME_SIZE_AT);
  layout.writeUInt16LE(16, 14);

  return writeWav(layout, [samples]);
}

function writeWav(layout: Buffer, samples: Uint8Array[]): Buffer {
  return Buffer.concat(chunk("RIFF", [Buffer.from("WAVE"), ...chunk("fmt ", [layout]), ...chunk("data", samples)]));
}

function chunk(name: string, body: Uint8Array[]): Uint8Array[] {
  const size = body.reduce((sum, { length }) => sum + length, 0);
  const header = Buffer.alloc(8, name);
  header.writeUInt32LE(size, 4);

  return [header, ...body, Buffer.alloc(size % 2)];
}
