/** V8's side of `prelude/parsers.ts`. */

/** A zone or an offset, or a date without a time in ISO 8601, which is in UTC. */
const HAS_ZONE =
  /(?<![a-z])(UTC?|GMT|Z|[ECMP][SD]T)(?![a-z])|:\d+(\.\d+)?\s*([AP]M\s*)?[+-]\d|^([+-]\d\d)?\d{4}(-\d\d){0,2}$/i;

type LocalTime = [year: number, month: number, day: number, hours: number, minutes: number, s: number, ms: number];

export const textParsers = {
  /** Text without a zone gives its fields, because V8 reads it in the machine's zone and the run may have another. */
  parseDate(text: string): number | LocalTime | null {
    const date = new Date(text);
    if (Number.isNaN(date.getTime())) return null;
    if (HAS_ZONE.test(text.replace(/\([^)]*\)/g, "")) || date.getFullYear() < 100) return date.getTime();

    const day = [date.getFullYear(), date.getMonth(), date.getDate()] as const;
    return [...day, date.getHours(), date.getMinutes(), date.getSeconds(), date.getMilliseconds()];
  },

  zoneNameAt: (time: number): string =>
    new Date(time).toLocaleTimeString("en", { hour: "numeric", hourCycle: "h23", timeZoneName: "long" }).slice(3),

  /** Returns nothing if the text is valid, in which case the error came from a reviver. */
  jsonErrorOf(text: string): string | undefined {
    try {
      JSON.parse(text);
    } catch (error) {
      return (error as Error).message;
    }
  },
};
