import { unlessThrown } from "../lib/errors.ts";

/** The local time zone of scripts, as a value of `TZ`. Without that variable, it is the machine's, as for a command. */
export function localTimeZone(variable: string | undefined): string {
  if (variable !== undefined && !/^:?\//.test(variable)) return variable;

  const file = unlessThrown(() => Deno.realPathSync(variable?.replace(/^:/, "") ?? "/etc/localtime"));
  return /\/zoneinfo[^/]*\/(?:posix\/)?(.+)/.exec(file ?? "")?.[1] ?? Temporal.Now.timeZoneId();
}

/** The value of `TZ` for a zone in the config, which may be an offset or a name in any case. */
export function timeZoneVariable(zone: string): string {
  const { timeZoneId } = new Temporal.ZonedDateTime(0n, zone);
  const [, sign, time] = /^([+-])(.*)/.exec(timeZoneId) ?? [];

  // POSIX counts westwards.
  return time ? `<${sign}${time.replace(":", "")}>${sign === "+" ? "-" : "+"}${time}` : timeZoneId;
}
