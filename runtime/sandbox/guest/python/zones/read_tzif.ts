import { type LocalTime, posixZone, type TimeZone } from "../../time_zone.ts";

const HEADER_BYTES = 44;
const KIND_BYTES = 6;

/** Reads a file that `zone_files.ts` wrote. */
export function readTzif(file: Uint8Array): TimeZone {
  const view = new DataView(file.buffer, file.byteOffset, file.byteLength);
  const textAt = (start: number, end: number) => new TextDecoder().decode(file.subarray(start, end));

  function block(start: number, timeBytes: number) {
    const count = view.getUint32(start + 32);
    const times = start + HEADER_BYTES;
    const indexes = times + count * timeBytes;
    const kinds = indexes + count;
    const names = kinds + view.getUint32(start + 36) * KIND_BYTES;
    return { count, times, indexes, kinds, names, end: names + view.getUint32(start + 40) };
  }

  const { count, times, indexes, kinds, names, end } = block(block(0, 4).end, 8);
  const changes = Array.from({ length: count }, (_, at) => Number(view.getBigInt64(times + at * 8)));
  const afterwards = posixZone(textAt(end, file.length).trim())!;

  const localTimes = Array.from({ length: (names - kinds) / KIND_BYTES }, (_, index): LocalTime => {
    const at = kinds + index * KIND_BYTES;
    const name = names + file[at + 5]!;
    return { offset: view.getInt32(at), isDst: file[at + 4] === 1, abbreviation: textAt(name, file.indexOf(0, name)) };
  });

  return (time) => {
    const last = changes.findLastIndex((change) => change <= time);
    if (last === count - 1) return afterwards(time);
    return localTimes[last < 0 ? 0 : file[indexes + last]!]!;
  };
}
