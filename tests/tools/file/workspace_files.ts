import { join } from "node:path";

/** Every file below `folder`, as text by its relative path. */
export function filesIn(folder, below = "") {
  const files = {};

  for (const { name, isDirectory } of Deno.readDirSync(join(folder, below))) {
    const path = join(below, name);
    if (name === ".git") continue;

    if (isDirectory) Object.assign(files, filesIn(folder, path));
    else files[path] = new TextDecoder("utf-8", { ignoreBOM: true }).decode(Deno.readFileSync(join(folder, path)));
  }
  return files;
}

export function utf16(text, littleEndian = true) {
  const view = new DataView(new ArrayBuffer(2 * text.length));
  text.split("").forEach((unit, at) => view.setUint16(2 * at, unit.charCodeAt(0), littleEndian));
  return new Uint8Array(view.buffer);
}

export function utf32(text, littleEndian = true) {
  const characters = [...text];
  const view = new DataView(new ArrayBuffer(4 * characters.length));
  characters.forEach((character, at) => view.setUint32(4 * at, character.codePointAt(0), littleEndian));
  return new Uint8Array(view.buffer);
}

/** One byte for each character. */
export function bytesOf(text) {
  return Uint8Array.from(text, (character) => character.charCodeAt(0));
}

const FILLER = "filler\n".repeat(30_000);

/** Files with "needle" in them, which ripgrep and `read_file` would not agree to call text or binary. */
export const MIXED_FILES = {
  "binary/controls": "needle\x01\x02\x03\x04\x05\x06\x01\x02",
  "binary/last byte of the sample": `needle\n${"x".repeat(7992)}\0`,
  "binary/png": bytesOf("\x89PNG\r\n\x1a\n\0\0\0\rIHDR needle"),
  "text/a plain": "needle\n",
  "text/after the sample": `needle\n${"x".repeat(7993)}\0\nneedle\n`,
  "text/late.log": `needle\n${FILLER}\0\n${FILLER}needle\na\0needle\n`,
  "text/marked": "\uFEFF\0\nneedle\n",
  "text/only later.log": `${FILLER}\0\nneedle\n`,
  "text/utf-16be": utf16("a\nneedle\n", false),
  "text/utf-16le": utf16("a\nneedle\n"),
  "text/z plain": "\x1b[1mneedle\x01\n",
  "utf-32": utf32("\uFEFFneedle\n"),
};
