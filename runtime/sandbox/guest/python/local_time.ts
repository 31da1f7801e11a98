import { CYCLE_SECONDS, type LocalTime, posixZone, type TimeZone, zoneName } from "../time_zone.ts";
import { LIBRARY_FOLDER } from "./libraries.ts";
import { addressOf, type Pyodide } from "./pyodide.ts";
import { readTzif } from "./zones/read_tzif.ts";

const DAY_SECONDS = 86_400;
const MAX_INT = 2 ** 31 - 1;
/** The size of each of the C library's two buffers for a zone's abbreviation. */
const NAME_BYTES = 17;
/** The ints in a `struct tm`. */
const TM = { length: 10, isDst: 8 };

/** Replaces Emscripten's `localtime` and `mktime`, which know only V8's zone, and none of its abbreviations. */
export class LocalZone {
  readonly #pyodide: Pyodide;
  #ofRun = "UTC";
  #name = "UTC";
  #zone?: TimeZone;

  constructor(pyodide: Pyodide) {
    this.#pyodide = pyodide;
    const calls: Map<string, unknown> = pyodide.systemCalls;

    calls.set("_localtime_js", (time: bigint, tm: number) => this.#fill(tm, Number(time)));
    calls.set("_mktime_js", (tm: number) => {
      const time = this.#timeOf(this.#struct(tm));
      this.#fill(tm, time);
      return BigInt(time);
    });
  }

  start(variable = "UTC"): void {
    this.#ofRun = variable;
    this.set(null);
  }

  /** Takes a value of `TZ`, or null for the run's own zone. */
  set(variable: string | null): void {
    this.#name = variable ?? this.#ofRun;
    this.#zone = undefined;
  }

  #at(time: number): LocalTime {
    return (this.#zone ??= this.#load(zoneName(this.#name)))(time);
  }

  /** Like glibc, this takes a zone that it does not know for UTC. */
  #load(name: string): TimeZone {
    const utc = { offset: 0, isDst: false, abbreviation: /^[A-Za-z]{3,}/.exec(name.replace("Etc/", ""))?.[0] ?? "" };
    if (name === "UTC" || name === "Etc/UTC") return () => utc;

    const { FS } = this.#pyodide._module;
    try {
      if (/^[\w+/-]+$/.test(name)) return readTzif(FS.readFile(`${LIBRARY_FOLDER}/tzdata/zoneinfo/${name}`));
    } catch (error) {
      if (!(error instanceof FS.ErrnoError)) throw error;
    }
    return posixZone(name) ?? (() => utc);
  }

  #struct(address: number): Int32Array {
    return new Int32Array(this.#pyodide._module.memory.buffer, address >>> 0, TM.length);
  }

  #fill(tm: number, time: number): void {
    const { offset, isDst, abbreviation } = this.#at(time);
    const cycles = Math.floor((time + offset) / CYCLE_SECONDS);
    const date = new Date((time + offset - cycles * CYCLE_SECONDS) * 1000);
    const year = date.getUTCFullYear();

    this.#struct(tm).set([
      date.getUTCSeconds(),
      date.getUTCMinutes(),
      date.getUTCHours(),
      date.getUTCDate(),
      date.getUTCMonth(),
      Math.max(-MAX_INT, Math.min(year + 400 * cycles, MAX_INT) - 1900),
      date.getUTCDay(),
      Math.floor((date.getTime() - Date.UTC(year, 0)) / 1000 / DAY_SECONDS),
      Number(isDst),
      offset,
    ]);

    // The C library points `tm_zone` at one of these two names.
    const { buffer } = this.#pyodide._module.memory;
    const names = new Uint32Array(buffer, addressOf(this.#pyodide, "tzname"), 2);
    const name = new Uint8Array(buffer, names[Number(isDst)], NAME_BYTES);
    for (let at = 0; at < NAME_BYTES - 1; at++) name[at] = abbreviation.charCodeAt(at) || 0;
  }

  #timeOf(tm: Int32Array): number {
    const [second, minute, hour, day, month = 0, year = 0] = tm;
    const cycles = Math.floor(year / 400);
    const wall = Date.UTC(1900 + year - 400 * cycles, month, day, hour, minute, second) / 1000 + cycles * CYCLE_SECONDS;

    const near = [this.#at(wall - DAY_SECONDS), this.#at(wall + DAY_SECONDS)] as const;
    const fitting = near.filter(({ offset }) => this.#at(wall - offset).offset === offset);
    const usual = fitting[0] ?? near[0];
    if (tm[TM.isDst]! < 0) return wall - usual.offset;

    // The caller says whether the time is in daylight saving time, even if that is not in force then.
    const isDst = tm[TM.isDst]! > 0;
    const seasons = [-90, 90, -180, 180].map((days) => this.#at(wall + days * DAY_SECONDS));
    const meant = [...fitting, ...near, ...seasons].find((each) => each.isDst === isDst);
    return wall - (meant?.offset ?? usual.offset + (isDst ? 3600 : -3600));
  }
}
