import { Buffer } from "node:buffer";

const MPEG1_KILOBITS = [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
const MPEG2_KILOBITS = [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];

/** By the header's two version bits: MPEG 2.5, none, MPEG 2, MPEG 1. */
const SAMPLE_RATES = [[11_025, 12_000, 8000], [], [22_050, 24_000, 16_000], [44_100, 48_000, 32_000]];

const ID3V2_HEADER_BYTES = 10;
const ID3V1_BYTES = 128;

/** The mark of an index frame follows the frame's header and side information, so it lies within this many bytes. */
const INDEX_MARK_WITHIN = 42;

/**
 * Keeps only each file's audio frames. A tag would play as noise, and an index would give only the first file's length.
 */
export function joinMp3(files: readonly Buffer[]): Buffer {
  return Buffer.concat(files.map((file) => withoutIndex(withoutTags(file))));
}

export function withoutTags(file: Buffer): Buffer {
  let start = 0;

  while (file.toString("latin1", start, start + 3) === "ID3" && start + ID3V2_HEADER_BYTES <= file.length) {
    const size = file.subarray(start + 6, start + 10).reduce((size, byte) => size << 7 | byte & 0x7f, 0);
    const hasFooter = (file[start + 5]! & 0x10) !== 0;
    start += size + ID3V2_HEADER_BYTES * (hasFooter ? 2 : 1);
  }
  while (file[start] === 0) start++;

  const hasTrailer = file.subarray(-ID3V1_BYTES).toString("latin1", 0, 3) === "TAG";
  return file.subarray(start, hasTrailer ? -ID3V1_BYTES : undefined);
}

export function startsWithFrame(frames: Buffer): boolean {
  return firstFrameLength(frames) > 0;
}

function withoutIndex(frames: Buffer): Buffer {
  const isIndex = /Xing|Info|VBRI/.test(frames.toString("latin1", 4, INDEX_MARK_WITHIN));
  return isIndex ? frames.subarray(firstFrameLength(frames)) : frames;
}

/** 0 unless the bytes start with the header of a Layer III frame. */
function firstFrameLength([sync, kind = 0, rates = 0]: Buffer): number {
  if (sync !== 0xff || (kind & 0b1110_0110) !== 0b1110_0010) return 0;

  const version = kind >> 3 & 3;
  const isMpeg1 = version === 3;
  const kilobits = (isMpeg1 ? MPEG1_KILOBITS : MPEG2_KILOBITS)[rates >> 4];
  const sampleRate = SAMPLE_RATES[version]![rates >> 2 & 3];
  if (!kilobits || !sampleRate) return 0;

  const padding = rates >> 1 & 1;
  return Math.floor((isMpeg1 ? 144_000 : 72_000) * kilobits / sampleRate) + padding;
}
