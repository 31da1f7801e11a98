import { posixRule } from "./posix_rule.ts";
import { type MomentData, type Period, readZone, type TzData } from "./zone_history.ts";

/** Changes after this all follow a yearly rule, which takes less room than a list of them. */
const LISTED_UNTIL = Date.UTC(2100, 0) / 1000;

const encoder = new TextEncoder();

/** The files of a Python package that is laid out as the `tzdata` distribution is, which is where libraries look. */
export function zoneFiles(moment: MomentData, tzdata: TzData): Map<string, Uint8Array> {
  const zones = new Map<string, Uint8Array>();

  for (const packed of moment.zones) {
    const { name, periods } = readZone(packed, tzdata);
    zones.set(name, encodeTzif(periods));
  }
  for (const link of moment.links) {
    const [target = "", name = ""] = link.split("|");
    zones.set(name, zones.get(target)!);
  }

  return new Map([
    ["tzdata/__init__.py", encoder.encode(`IANA_VERSION = "${moment.version}"\n`)],
    ["tzdata/zones", encoder.encode(`${Array.from(zones.keys()).join("\n")}\n`)],
    ["tzdata/zoneinfo/__init__.py", new Uint8Array()],
    ...Array.from(zones, ([name, bytes]) => [`tzdata/zoneinfo/${name}`, bytes] as const),
  ]);
}

/** The format of RFC 8536: the data with 32-bit times, which some libraries still read, then with 64-bit times. */
function encodeTzif(periods: Period[]): Uint8Array {
  const listed = periods.filter(({ start }) => start < LISTED_UNTIL);
  const narrow = listed.filter(({ start }, at) => start < 2 ** 31 && (listed[at + 1]?.start ?? 0) > -(2 ** 31));
  const rule = posixRule(periods, listed.length < periods.length);

  return Uint8Array.from([...dataBlock(narrow, 4), ...dataBlock(listed, 8), ...encoder.encode(`\n${rule}\n`)]);
}

function dataBlock(periods: Period[], timeBytes: number): number[] {
  const kinds = new Map(periods.map((period) => [kindOf(period), period]));
  const kindOrder = Array.from(kinds.keys());
  const names = Array.from(new Set(periods.map(({ abbreviation }) => `\0${abbreviation}`))).join("") + "\0";
  const changes = periods.slice(1);

  return [
    ...encoder.encode("TZif3".padEnd(20, "\0")),
    ...[0, 0, 0, changes.length, kinds.size, names.length - 1].flatMap((count) => bigEndian(count, 4)),
    ...changes.flatMap(({ start }) => bigEndian(start, timeBytes)),
    ...changes.map((period) => kindOrder.indexOf(kindOf(period))),
    ...Array.from(kinds.values()).flatMap(({ offset, isDst, abbreviation }) => {
      return [...bigEndian(offset, 4), Number(isDst), names.indexOf(`\0${abbreviation}\0`)];
    }),
    ...encoder.encode(names.slice(1)),
  ];
}

function kindOf({ offset, isDst, abbreviation }: Period): string {
  return `${offset} ${isDst} ${abbreviation}`;
}

function bigEndian(value: number, length: number): number[] {
  return Array.from({ length }, (_, at) => Math.floor(value / 256 ** (length - 1 - at)) & 0xff);
}
