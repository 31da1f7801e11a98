import { posixZone, zoneName } from "./time_zone.ts";

const LOCALE_METHODS = ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"] as const;

/** Gives the run's time zone to the parts of V8 from which QuickJS takes local time. */
class DateZone {
  #ofRun?: string;
  #name?: string;
  #offsetAt?: (ms: number) => number;

  install(): void {
    const { getTimezoneOffset } = Date.prototype;
    const offsetOf = (date: Date) =>
      this.#name === undefined || Number.isNaN(date.getTime())
        ? getTimezoneOffset.call(date)
        : (this.#offsetAt ??= offsetsIn(this.#name))(date.getTime()) / -60;
    const withZone = (options?: Intl.DateTimeFormatOptions) => ({ timeZone: this.#nameForIntl(), ...options });

    Date.prototype.getTimezoneOffset = function () {
      return offsetOf(this);
    };
    for (const method of LOCALE_METHODS) {
      const format: (locales?: Intl.LocalesArgument, options?: object) => string = Date.prototype[method];
      Date.prototype[method] = function (locales?: Intl.LocalesArgument, options?: Intl.DateTimeFormatOptions) {
        return format.call(this, locales, withZone(options));
      };
    }
    Intl.DateTimeFormat = new Proxy(Intl.DateTimeFormat, {
      construct: (DateTimeFormat, [locales, options]) => new DateTimeFormat(locales, withZone(options)),
    });
  }

  /** Without a zone, the machine's applies. */
  start(variable: string | undefined): void {
    this.#ofRun = variable;
    this.change(null);
  }

  /** Takes a script's value of `TZ`, or null for the run's own zone. */
  change(given: string | null): void {
    const variable = given ?? this.#ofRun;
    this.#name = variable === undefined ? undefined : zoneName(variable);
    this.#offsetAt = undefined;
  }

  get name(): string | undefined {
    return this.#name;
  }

  /** `Intl` takes a fixed offset in place of a POSIX rule. It throws for a rule with daylight saving time. */
  #nameForIntl(): string | undefined {
    const name = this.#name;
    if (name === undefined || !/^([A-Za-z]{3,}|<.*>)[+-]?[\d:]+$/.test(name)) return name;

    const minutes = (posixZone(name)?.(0).offset ?? 0) / 60;
    const parts = [Math.abs(minutes) / 60, Math.abs(minutes) % 60].map((part) =>
      `${Math.floor(part)}`.padStart(2, "0")
    );
    return (minutes < 0 ? "-" : "+") + parts.join(":");
  }
}

/** A process has one, since it replaces V8's own functions. */
export const dateZone: DateZone = new DateZone();

/** Like the C library, this takes a zone that it does not know for UTC. */
function offsetsIn(name: string): (ms: number) => number {
  if (name === "UTC" || name === "Etc/UTC") return () => 0;

  const named = (ms: number) => new Temporal.ZonedDateTime(BigInt(ms) * 1_000_000n, name).offsetNanoseconds / 1e9;
  try {
    named(0);
    return named;
  } catch {
    const zone = posixZone(name);
    return (ms) => zone?.(Math.floor(ms / 1000)).offset ?? 0;
  }
}
