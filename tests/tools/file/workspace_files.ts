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
