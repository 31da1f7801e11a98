/**
 * The IANA database, from two npm packages. moment-timezone has every change of offset up to the year 2499, but does
 * not say which offsets are daylight saving time. That follows from the standard offsets, which tzdata has.
 */

const BASE_60 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWX";

/** A span of time in which a zone's clocks did not change. All is in seconds, with offsets east of Greenwich. */
export interface Period {
  start: number;
  offset: number;
  abbreviation: string;
  isDst: boolean;
}

export interface MomentData {
  version: string;
  zones: string[];
  links: string[];
}

type Era = [minutesWest: string, rules: string, format: string, untilMs: string | null];

export interface TzData {
  /** The eras of a zone, or the name of the zone that it is a link to. */
  zones: Record<string, Era[] | string>;
}

export function readZone(packed: string, tzdata: TzData): { name: string; periods: Period[] } {
  const [name = "", abbreviations = "", offsets = "", kinds = "", lengths = ""] = packed.split("|");
  const kindNames = abbreviations.split(" ");
  const kindOffsets = offsets.split(" ").map((minutesWest) => 0 - secondsOf(minutesWest));

  let sum = 0;
  const changes = lengths.split(" ").filter(Boolean).map((length) => sum += secondsOf(length));
  const eras = erasOf(name, tzdata);

  const periods = Array.from(kinds, (digit, at) => {
    const kind = BASE_60.indexOf(digit);
    const [start = -Infinity, end = Infinity] = [changes[at - 1], changes[at]];
    const offset = kindOffsets[kind]!;

    const isDst = Number.isFinite(start + end) && offset !== (standardOffset(eras, (start + end) / 2) ?? offset);
    return { start, offset, abbreviation: kindNames[kind]!, isDst };
  });
  return { name, periods };
}

function erasOf(name: string, tzdata: TzData): Era[] {
  const entry = tzdata.zones[name] ?? [];
  return typeof entry === "string" ? erasOf(entry, tzdata) : entry;
}

function standardOffset(eras: Era[], time: number): number | undefined {
  const era = eras.find(([, , , until]) => until === null || time * 1000 < Number(until));
  return era && Math.round(Number(era[0]) * -60);
}

/** Reads minutes in base 60, whose one fractional digit is therefore seconds. */
function secondsOf(minutes: string): number {
  const [whole = "", fraction = "0"] = minutes.replace("-", "").split(".");
  const seconds = Array.from(whole + fraction[0]).reduce((sum, digit) => sum * 60 + BASE_60.indexOf(digit), 0);
  return minutes.startsWith("-") ? -seconds : seconds;
}
