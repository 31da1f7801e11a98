/** Small audio files that carry a label, and readers that check a file and give the labels back. */

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";

const bytes = (...pieces) => Buffer.concat(pieces.map((piece) => Buffer.from(piece)));
const u32 = (number) => new Uint8Array(Uint32Array.of(number).buffer);

/** MPEG 2 Layer III, 48 kbit/s at 24 kHz, which makes 144 bytes. */
export function mp3Frame(label) {
  return Buffer.concat([Uint8Array.of(0xff, 0xf3, 0x64, 0xc4), Buffer.alloc(9), Buffer.from(label)], 144);
}

/** With a tag at each end and an index frame, as encoders write it. */
export function mp3(label) {
  return bytes("ID3", [4, 0, 0, 0, 0, 0, 3], "tag", mp3Frame("Info"), mp3Frame(label), "TAG".padEnd(128));
}

const MONO_24K = bytes([1, 0, 1, 0], u32(24_000), u32(48_000), [2, 0, 16, 0]);

/** As it is streamed: with no true sizes, and with another chunk before the samples. */
export function streamedWav(samples) {
  const unknown = u32(0xffffffff);
  return bytes("RIFF", unknown, "WAVEfmt ", u32(16), MONO_24K, "LIST", u32(3), "abc\0", "data", unknown, samples);
}

export function readWav(file) {
  assert.equal(file.toString("latin1", 0, 16).replace(/(?<=RIFF).{4}/s, ""), "RIFFWAVEfmt ");
  assert.equal(file.toString("latin1", 36, 40), "data");
  assert.deepEqual([file.readUInt32LE(4), file.readUInt32LE(40)], [file.length - 8, file.length - 44]);

  const data = file.subarray(44);
  const rate = file.readUInt32LE(24);
  return { rate, data, samples: new Int16Array(Uint8Array.from(data).buffer), seconds: data.length / 2 / rate };
}

/** Two packets of 20 ms on one page, the second of more than one segment. */
export function opus(label, serial = 7) {
  const page = (flags, position, sequence, sizes, body) =>
    bytes("OggS", [0, flags], u32(position), u32(0), u32(serial), u32(sequence), u32(0), [sizes.length], sizes, body);

  return bytes(
    page(2, 0, 0, [19], bytes("OpusHead", [1, 1, 0x38, 1], u32(48_000), [0, 0, 0])),
    page(0, 0, 1, [16], bytes("OpusTags", u32(0), u32(0))),
    page(4, 1800, 2, [1 + label.length, 255, 5], bytes([0xf8], label, [0xf8], Buffer.alloc(259))),
  );
}

/** Checks each page's sum, and gives `[flags, position, serial, sequence]` for each. */
export function readOgg(file) {
  return file.toString("latin1").split(/(?=OggS)/).map((text) => {
    const page = Buffer.from(text, "latin1");
    const stated = page.readUInt32LE(22);
    let sum = 0n;

    for (const byte of page.fill(0, 22, 26)) {
      sum ^= BigInt(byte) << 24n;
      for (let bit = 0; bit < 8; bit++) sum = sum & 0x80000000n ? sum << 1n ^ 0x104c11db7n : sum << 1n;
    }
    assert.equal(stated, Number(sum));
    return [page[5], page.readUInt32LE(6), page.readUInt32LE(14), page.readUInt32LE(18)];
  });
}

/** A file in the format that a service was asked for. */
export function audioIn(format, label) {
  return { mp3, wav: streamedWav, opus, flac: (label) => bytes("fLaC", label) }[format](label);
}
