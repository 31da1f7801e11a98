/** `FormData`, and its encoding as `multipart/form-data`. */

import { callPlatform } from "../call_platform.ts";
import { type Buffer, from } from "../node/buffer.ts";
import { INSPECT, showAs } from "../node/inspection.ts";
import { Blob, contentOf, File, isBlobLike } from "./blob.ts";
import { URLSearchParams } from "./url.ts";

type Value = string | File;
type Entry = [name: string, value: Value];

export class FormData {
  #entries: Entry[] = [];

  append(name: unknown, value: unknown, filename?: string): void {
    this.#entries.push([String(name), toValue(value, filename)]);
  }

  set(name: unknown, value: unknown, filename?: string): void {
    const entry: Entry = [String(name), toValue(value, filename)];
    const first = this.#entries.findIndex(([key]) => key === entry[0]);

    this.delete(name);
    this.#entries.splice(first < 0 ? this.#entries.length : first, 0, entry);
  }

  delete(name: unknown): void {
    this.#entries = this.#entries.filter(([key]) => key !== String(name));
  }

  get(name: unknown): Value | null {
    return this.getAll(name)[0] ?? null;
  }

  getAll(name: unknown): Value[] {
    return this.#entries.flatMap(([key, value]) => key === String(name) ? [value] : []);
  }

  has(name: unknown): boolean {
    return this.get(name) !== null;
  }

  forEach(visit: (value: Value, name: string, form: this) => void, self?: unknown): void {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  keys(): Iterator<string> {
    return this.#entries.map(([name]) => name).values();
  }

  values(): Iterator<Value> {
    return this.#entries.map(([, value]) => value).values();
  }

  entries(): Iterator<Entry> {
    return this.#entries.map((entry): Entry => [...entry]).values();
  }

  [Symbol.iterator](): Iterator<Entry> {
    return this.entries();
  }

  get [Symbol.toStringTag](): string {
    return "FormData";
  }

  [INSPECT](): object {
    const shown = (values: Value[]) => values.length === 1 ? values[0] : values;
    return showAs("FormData", Object.fromEntries(this.#entries.map(([name]) => [name, shown(this.getAll(name))])));
  }
}

function toValue(value: unknown, filename?: string): Value {
  if (value instanceof File && filename === undefined) return value;
  if (isBlobLike(value)) return new File([value], filename ?? "blob", value);

  // Node would send "[object Object]" for a stream, which is what the `form-data` package takes.
  if (filename === undefined && typeof Object(value).pipe !== "function") return String(value);
  throw new TypeError("A file in a FormData must be a Blob. Write new Blob([fs.readFileSync(path)]).");
}

export function encodeForm(form: FormData): { content: Uint8Array; type: string } {
  if (!(Symbol.iterator in form)) throw new TypeError("fetch cannot send this form. Use the global FormData.");

  const boundary = `----formdata-${from(callPlatform("randomBytes", 12)).toString("hex")}`;
  const withCrlf = (text: string) => text.replace(/\r\n?|\n/g, "\r\n");
  const escape = (text: string) => text.replace(/["\r\n]/g, encodeURIComponent);

  const parts = Array.from(form).flatMap(([name, value]) => {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name="${escape(withCrlf(name))}"`;
    if (typeof value === "string") return [`${head}\r\n\r\n${withCrlf(value)}\r\n`];

    const type = value.type || "application/octet-stream";
    return [`${head}; filename="${escape(value.name)}"\r\nContent-Type: ${type}\r\n\r\n`, value, "\r\n"];
  });
  const content = contentOf(new Blob([...parts, `--${boundary}--\r\n`]));
  return { content, type: `multipart/form-data; boundary=${boundary}` };
}

export function decodeForm(bytes: Uint8Array, type: string): FormData {
  const form = new FormData();
  const boundary = /^multipart\/form-data\b/i.test(type) ? parameterOf(type, "boundary") : undefined;

  if (boundary) {
    for (const part of partsOf(from(bytes), boundary)) appendPart(form, part);
  } else if (/^application\/x-www-form-urlencoded\b/i.test(type)) {
    for (const [name, value] of new URLSearchParams(from(bytes).toString())) form.append(name, value);
  } else {
    throw new TypeError('Content-Type was not one of "multipart/form-data" or "application/x-www-form-urlencoded".');
  }
  return form;
}

function partsOf(body: Buffer, boundary: string): Buffer[] {
  // In Latin-1, each byte is one character.
  const [, ...parts] = `\r\n${body.toString("latin1")}`.split(`\r\n--${boundary}`);
  if (!parts.pop()?.startsWith("--")) throw malformed();
  return parts.map((part) => from(part, "latin1"));
}

function appendPart(form: FormData, part: Buffer): void {
  const end = part.indexOf("\r\n\r\n");
  const head = part.toString("utf8", 0, Math.max(end, 0));
  const disposition = /^content-disposition:(.*)/im.exec(head)?.[1] ?? "";
  const [name, filename] = ["name", "filename"].map((key) =>
    parameterOf(disposition, key)?.replace(/%(22|0D|0A)/gi, decodeURIComponent)
  );
  if (name === undefined) throw malformed();

  const type = /^content-type:(.*)/im.exec(head)?.[1]?.trim() ?? "text/plain";
  const content = part.subarray(end + "\r\n\r\n".length);
  form.append(name, filename === undefined ? content.toString() : new File([content], filename, { type }));
}

function parameterOf(header: string, name: string): string | undefined {
  const found = header.matchAll(/;\s*([^=;\s]+)=(?:"([^"]*)"|([^;\s]*))/g).find(([, key]) =>
    key!.toLowerCase() === name
  );
  return found?.[2] ?? found?.[3];
}

function malformed(): TypeError {
  return new TypeError("Failed to parse body as FormData.");
}
