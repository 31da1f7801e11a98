import { DOMException } from "../errors.ts";
import { host } from "../natives.ts";

interface Entry {
  name: string;
  entryType: "mark" | "measure";
  startTime: number;
  duration: number;
  detail: unknown;
}

/** A time, or the name of a mark. */
type Moment = string | number;
type Span = { start?: Moment; end?: Moment; duration?: number; detail?: unknown };

let origin: number | undefined;
let entries: Entry[] = [];

/** It counts from its first use, so that a run that never asks the time has no reading to record. */
export const performance = {
  get timeOrigin(): number {
    return origin ??= host.now();
  },
  now: (): number => -performance.timeOrigin + host.now(),

  mark(name: string, { startTime, detail = null }: Partial<Entry> = {}): Entry {
    return record({ name, entryType: "mark", startTime: startTime ?? performance.now(), duration: 0, detail });
  },

  measure(name: string, first?: Moment | Span, second?: Moment): Entry {
    const { start, end, duration, detail = null }: Span = typeof first === "object"
      ? first
      : { start: first, end: second };
    const hasLength = duration !== undefined;

    const startTime = start !== undefined ? timeOf(start) : hasLength && end !== undefined ? timeOf(end) - duration : 0;
    const length = duration ?? timeOf(end ?? performance.now()) - startTime;
    return record({ name, entryType: "measure", startTime, duration: length, detail });
  },

  getEntries: (): Entry[] => entries.toSorted((a, b) => a.startTime - b.startTime),
  getEntriesByType: (type: string): Entry[] => performance.getEntries().filter(matching(type)),
  getEntriesByName: (name: string, type?: string): Entry[] => performance.getEntries().filter(matching(type, name)),
  clearMarks: (name?: string): void => forget(matching("mark", name)),
  clearMeasures: (name?: string): void => forget(matching("measure", name)),
};

function record(entry: Entry): Entry {
  entries.push(entry);
  return entry;
}

function forget(matches: (entry: Entry) => boolean): void {
  entries = entries.filter((entry) => !matches(entry));
}

function matching(type?: string, name?: string): (entry: Entry) => boolean {
  return (entry) => entry.entryType === (type ?? entry.entryType) && entry.name === (name ?? entry.name);
}

function timeOf(moment: Moment): number {
  const time = typeof moment === "number" ? moment : entries.findLast(matching("mark", moment))?.startTime;
  if (time === undefined) throw new DOMException(`The "${moment}" performance mark has not been set`, "SyntaxError");
  return time;
}
