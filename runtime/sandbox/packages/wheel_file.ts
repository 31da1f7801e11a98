import { valid } from "@renovatebot/pep440";
import { unzipSync } from "fflate";
import { messageOf } from "../../lib/errors.ts";
import { MIB } from "../../lib/limits.ts";
import { normalizeName } from "./names.ts";
import { PackageError } from "./package_error.ts";
import type { Target } from "./target.ts";

const FILENAME = /^([\w.]+)-([\w.!+]+)(?:-\d[\w.]*)?-([\w.]+)-([\w.]+)-([\w.]+)\.whl$/;

export interface WheelName {
  name: string;
  version: string;
  /** Among wheels of one version, the lowest rank is the best match. */
  rank: number;
}

/** Parses a wheel's filename. Returns `undefined` unless it names a wheel that runs on the target. */
export function readWheelName(filename: string, target: Target): WheelName | undefined {
  const [, name, version = "", ...tagSets] = FILENAME.exec(filename) ?? [];
  if (!name || !valid(version)) return undefined;

  const tags = tagSets.map((tagSet) => tagSet.split(".")).reduce(
    (starts, parts) => starts.flatMap((start) => parts.map((part) => `${start}-${part}`)),
  );
  const rank = Math.min(...tags.map((tag) => target.tags.get(tag) ?? Infinity));
  return rank === Infinity ? undefined : { name: normalizeName(name), version, rank };
}

const MAX_UNPACKED_BYTES = 1024 * MIB;
const MAX_METADATA_BYTES = 16 * MIB;
const METADATA_PATH = /^[^/]+\.dist-info\/METADATA$/;

export interface Metadata {
  requires: string[];
  extras: string[];
  /** A specifier, or empty. */
  python: string;
}

/** Reads a wheel's metadata, and throws if it is unsafe to unpack. Pyodide's shared libraries are zips without any. */
export function inspectWheel(filename: string, bytes: Uint8Array): Metadata {
  try {
    const [metadata] = Object.values(unzipChecked(bytes));
    if (!metadata && filename.endsWith(".whl")) throw new Error("it has no METADATA file");

    const [headers = ""] = new TextDecoder().decode(metadata).split(/\r?\n\r?\n/, 1);
    const [python = ""] = field(headers, "Requires-Python");
    return { requires: field(headers, "Requires-Dist"), extras: field(headers, "Provides-Extra"), python };
  } catch (error) {
    throw new PackageError(`${filename} is not a usable wheel: ${messageOf(error)}. Use another file or version.`);
  }
}

function unzipChecked(bytes: Uint8Array): Record<string, Uint8Array> {
  let unpackedBytes = 0;

  return unzipSync(bytes, {
    filter({ name, originalSize }) {
      if (/^[/\\]|(^|[/\\])\.\.([/\\]|$)/.test(name)) throw new Error(`its entry ${name} lies outside its folder`);

      unpackedBytes += originalSize;
      if (unpackedBytes > MAX_UNPACKED_BYTES) throw new Error(`it unpacks to over ${MAX_UNPACKED_BYTES / MIB} MB`);
      return METADATA_PATH.test(name) && originalSize <= MAX_METADATA_BYTES;
    },
  });
}

function field(headers: string, name: string): string[] {
  const unfolded = headers.replace(/\r?\n[ \t]+/g, " ");
  return Array.from(unfolded.matchAll(new RegExp(`^${name}:(.*)$`, "gim")), ([, value = ""]) => value.trim());
}
