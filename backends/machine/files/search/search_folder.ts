import { Buffer } from "node:buffer";
import { exactUtf8 } from "../../../../runtime/lib/encoding.ts";
import { MIB } from "../../../../runtime/lib/limits.ts";

/** A path below the searched folder, with one character for each byte, since a name need not be UTF-8. */
export type RawPath = string;

/** Enough for the notes on some 100,000 skipped paths. */
export const MAX_LOG_BYTES = 32 * MIB;

export interface RipgrepExit {
  code: number;
  /** Its error output, with one character for each byte. */
  log: string;
}

/** The first bytes of a file, or why they cannot be read. It has neither if the path is not a regular file. */
export interface Sample {
  head?: Uint8Array;
  problem?: string;
}

export interface Subfolder {
  path: RawPath;
  isLink: boolean;
}

/** The folder that is searched, or that holds the file. Calls may overlap. */
export interface SearchFolder {
  ripgrep(args: readonly string[], consume: (chunk: Uint8Array) => void): Promise<RipgrepExit>;
  /** One sample for each path, in order. Links are not followed. */
  sample(paths: readonly RawPath[], maxBytes: number): Promise<Sample[]>;
  /** The folders, and links to folders, directly inside these. "" is the top. Other links may be among them. */
  subfolders(paths: readonly RawPath[]): Promise<Subfolder[]>;
  /** What is already known to be unreadable, and why. */
  problems?: ReadonlyMap<RawPath, string>;
}

export interface SearchDeps {
  filters: string[];
  /** Whether it opens the files, as opposed to listing them. */
  readsFiles: boolean;
}

/** A folder or a file that has been found, on whichever machine, and that can be opened once. */
export interface SearchTarget extends AsyncDisposable {
  /** Its real path. */
  readonly root: string;
  readonly isFolder: boolean;
  open(deps: SearchDeps): SearchFolder | Promise<SearchFolder>;
}

const NOT_ASCII = /[\x80-\uffff]/;

export function toRaw(text: string): RawPath {
  return Buffer.from(text).toString("latin1");
}

/** Returns `undefined` if the bytes are not UTF-8. */
export function fromRaw(raw: string): string | undefined {
  return NOT_ASCII.test(raw) ? exactUtf8(Buffer.from(raw, "latin1")) : raw;
}

/** Bytes that are not UTF-8 are shown as `\xE9`, since their encoding is not known. */
export function showRaw(raw: string): string {
  return fromRaw(raw) ?? raw.replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** Sorts as ripgrep does: by the bytes of each name in turn. */
export function sortPaths(paths: Iterable<RawPath>): RawPath[] {
  return Array.from(paths, (path) => path.replaceAll("/", "\0")).sort().map((key) => key.replaceAll("\0", "/"));
}
