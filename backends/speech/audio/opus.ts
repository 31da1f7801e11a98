/** Ogg pages are laid out in RFC 3533, Opus in Ogg in RFC 7845, and Opus packets in RFC 6716. */

import { Buffer } from "node:buffer";

const AT = { flags: 5, position: 6, serial: 14, sequence: 18, checksum: 22, segmentCount: 26, segments: 27 };
const LAST_PAGE = 0b100;
const FULL_SEGMENT = 255;
const HEADER_PACKETS = 2;
const CHANNELS_AT = 9;

/** Samples in a frame at 48 kHz, by a packet's configuration number: SILK, hybrid, then CELT. */
const FRAME_SAMPLES = [
  ...Array<number[]>(3).fill([480, 960, 1920, 2880]),
  ...Array<number[]>(2).fill([480, 960]),
  ...Array<number[]>(4).fill([120, 240, 480, 960]),
].flat();

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte << 24;
  for (let bit = 0; bit < 8; bit++) crc = crc < 0 ? crc << 1 ^ 0x04c11db7 : crc << 1;
  return crc;
});

interface Page {
  bytes: Buffer;
  isHeader: boolean;
  /** The samples in the packets that end on this page, or `undefined` if none ends here. */
  samples?: number;
}

export function isOpus(file: Buffer): boolean {
  return firstPacket(file).toString("latin1", 0, 8) === "OpusHead";
}

/**
 * Joins the files into one stream, because many players stop after the first stream of a chain. Returns `undefined` if
 * a file is damaged, or the channel counts differ.
 */
export function joinOpus(files: readonly Buffer[]): Buffer | undefined {
  const streams = files.map(readPages).filter((pages) => pages !== undefined);
  const channels = new Set(files.map((file) => firstPacket(file)[CHANNELS_AT]));
  if (streams.length < files.length || channels.size > 1) return undefined;

  const pages = streams.flatMap((pages, index) => pages.filter(({ isHeader }) => index === 0 || !isHeader));
  const serial = pages[0]!.bytes.readUInt32LE(AT.serial);
  let position = 0;

  return Buffer.concat(pages.map(({ bytes, samples }, sequence) => {
    const page = Buffer.from(bytes);
    position += samples ?? 0;

    page[AT.flags] = page[AT.flags]! & ~LAST_PAGE | (sequence === pages.length - 1 ? LAST_PAGE : 0);
    page.writeBigInt64LE(BigInt(samples === undefined ? -1 : position), AT.position);
    page.writeUInt32LE(serial, AT.serial);
    page.writeUInt32LE(sequence, AT.sequence);
    page.writeUInt32LE(0, AT.checksum);
    page.writeInt32LE(page.reduce((crc, byte) => crc << 8 ^ CRC_TABLE[crc >>> 24 ^ byte]!, 0), AT.checksum);
    return page;
  }));
}

function firstPacket(file: Buffer): Buffer {
  return file.subarray(AT.segments + (file[AT.segmentCount] ?? 0));
}

function readPages(file: Buffer): Page[] | undefined {
  const pages: Page[] = [];
  let packets = 0;
  let packetSamples: number | undefined;

  for (let start = 0, at = 0; start < file.length; start = at) {
    const segmentCount = file[start + AT.segmentCount];
    if (segmentCount === undefined || file.toString("latin1", start, start + 4) !== "OggS") return undefined;

    const isHeader = packets < HEADER_PACKETS;
    let samples: number | undefined;
    at = start + AT.segments + segmentCount;

    for (const size of file.subarray(start + AT.segments, at)) {
      packetSamples ??= isHeader || size === 0 ? 0 : samplesIn(file.subarray(at));
      at += size;
      if (size === FULL_SEGMENT) continue;

      samples = (samples ?? 0) + packetSamples;
      packetSamples = undefined;
      packets++;
    }

    if (at > file.length) return undefined;
    pages.push({ bytes: file.subarray(start, at), isHeader, samples });
  }
  return pages;
}

function samplesIn([contents = 0, count = 0]: Buffer): number {
  const frames = [1, 2, 2, count & 0x3f][contents & 3]!;
  return frames * FRAME_SAMPLES[contents >> 3]!;
}
