/** The global `display`, which sends pictures to the host. It is compiled when a script first calls it. */

import { ToolError } from "../errors.ts";
import { host } from "../natives.ts";
import { from } from "../node/buffer.ts";
import { requireBuiltIn } from "../node/built_in_modules.ts";
import { console } from "../node/console.ts";
import { hasEnded } from "../outcome.ts";
import { decode, quote } from "../wire.ts";

/** As in `parse_display.ts`. The host enforces it, and one unit more is enough for it to refuse. */
const MAX_BYTES = 5 * 1024 * 1024;

/** These match as in `talaria/displays.py`. */
const DATA_URL = /^data:([\w.+/-]+)[^,]*;base64,/;
const MARKUP = /^\s*((<[?!][^<]*)*<(svg|html)[\s>]|<!doctype html)/i;
const MUST_BE_PATH = /^\S+\.(png|jpe?g|gif|webp|svg|pdf|html?|md|csv)$/i;
const MAY_BE_PATH = /^[^\n\0]{1,1000}\.[A-Za-z]\w{0,7}$/;

interface Options {
  name?: string;
  mimeType?: string;
  mime_type?: string;
}

interface Files {
  existsSync(path: string): boolean;
  statSync(path: string): { size: number; isFile(): boolean };
  openSync(path: string, flags: string): number;
  readSync(file: number, into: Uint8Array): number;
  closeSync(file: number): void;
}

/** The payload of a `display` frame. */
type Source = { data?: string; text?: string; attachment?: unknown; name?: string; mime_type?: string };

function display(value: unknown, options: Options | string = {}): void {
  if (hasEnded()) return;
  if (value instanceof Promise) throw new TypeError("`await` is missing: display was given a promise.");

  const { name, mimeType, mime_type = mimeType } = typeof options === "string" ? { name: options } : Object(options);
  const sources = mime_type && typeof value === "string" ? [fromText(value)] : sourcesOf(value);
  if (sources.length === 0) console.log(value);

  for (const source of sources) {
    const request = quote({ ...source, name: name ?? source.name, mime_type: mime_type ?? source.mime_type });
    const error = decode(host.display(request)) as ToolError | null;
    if (error) throw new ToolError(error.message, error.code, "display");
  }
}

function sourcesOf(value: unknown): Source[] {
  if (value instanceof ArrayBuffer) return [fromBytes(new Uint8Array(value))];
  if (ArrayBuffer.isView(value)) return [fromBytes(new Uint8Array(value.buffer, value.byteOffset, value.byteLength))];
  if (typeof value !== "string") return attachmentsOf(value);

  const [head, mime_type] = DATA_URL.exec(value) ?? [];
  if (head) return [{ data: value.slice(head.length, head.length + 2 * MAX_BYTES), mime_type }];
  if (MARKUP.test(value)) return [fromText(value)];
  return MAY_BE_PATH.test(value) ? fromPath(value) : [];
}

function fromText(text: string): Source {
  return { text: text.slice(0, MAX_BYTES + 1) };
}

function fromBytes(bytes: Uint8Array): Source {
  return { data: from(bytes.subarray(0, MAX_BYTES + 1)).toString("base64") };
}

/** Text that only ends like a file's name, such as "Saved chart.png", gives nothing. */
function fromPath(path: string): Source[] {
  const mustBePath = MUST_BE_PATH.test(path);
  if (mustBePath && /^https?:\/\//.test(path)) {
    throw new ToolError("display does not fetch a URL. Download it, and display the bytes.", "invalid_arguments");
  }

  const fs = requireBuiltIn("fs") as Files;
  if (!mustBePath && !(fs.existsSync(path) && fs.statSync(path).isFile())) return [];

  const bytes = new Uint8Array(Math.min(fs.statSync(path).size, MAX_BYTES + 1));
  const file = fs.openSync(path, "r");
  try {
    return [{ ...fromBytes(bytes.subarray(0, fs.readSync(file, bytes))), name: path }];
  } finally {
    fs.closeSync(file);
  }
}

/** For an MCP block, a list of them, or a tool's result. */
function attachmentsOf(value: unknown): Source[] {
  const { attachments, content } = Object(value);
  const blocks = isAttachment(value) ? value : attachments ?? content ?? value;
  return [blocks].flat().filter(isAttachment).map((attachment) => ({ attachment }));
}

function isAttachment(value: unknown): boolean {
  const { type, data, resource } = Object(value);
  if (type === "resource") return typeof resource === "object" && resource !== null;
  return (type === "image" || type === "audio") && typeof data === "string";
}

export const exports = { display };
