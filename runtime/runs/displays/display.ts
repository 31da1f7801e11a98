/** What a script shows with `display()`, in the form that callers get. */

import { z } from "zod";
import { keepSpelling } from "../../lib/json_spelling.ts";
import type { Secrets } from "../../lib/secrets.ts";

/** Every type that a display can have, with its file extensions. The first is the usual one. */
export const EXTENSIONS: Readonly<Record<string, readonly string[]>> = {
  "image/png": ["png"],
  "image/jpeg": ["jpg", "jpeg"],
  "image/gif": ["gif"],
  "image/webp": ["webp"],
  "image/svg+xml": ["svg"],
  "application/pdf": ["pdf"],
  "audio/wav": ["wav"],
  "audio/mpeg": ["mp3"],
  "audio/ogg": ["ogg"],
  "text/plain": ["txt"],
  "text/markdown": ["md", "markdown"],
  "text/html": ["html", "htm"],
  "text/csv": ["csv"],
  "application/json": ["json"],
};

export const display = z.object({
  mime_type: z.string(),
  data: z.string().describe("Base64."),
  name: z.string(),
});

export type Display = z.output<typeof display>;

/** A display without its data. */
export interface DisplaySummary extends Omit<Display, "data"> {
  bytes: number;
}

export function isTextType(mimeType: string): boolean {
  return mimeType.startsWith("text/") || mimeType === "image/svg+xml" || mimeType === "application/json";
}

export function textOf({ data }: Display): string {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(Uint8Array.fromBase64(data));
}

export function base64Of(text: string): string {
  return new TextEncoder().encode(text).toBase64();
}

export function summaryOf({ mime_type, name, data }: Display): DisplaySummary {
  const padding = data.endsWith("==") ? 2 : Number(data.endsWith("="));
  return { mime_type, name, bytes: data.length / 4 * 3 - padding };
}

/** A copy of a result, with these in place of its displays. */
export function withDisplays<Result extends object, Shown = undefined>(
  result: Result,
  displays?: Shown,
): Omit<Result, "displays"> & { displays: Shown } {
  return keepSpelling(result, { ...result, displays: displays as Shown });
}

/** Like `secrets.mask`, for a run's result. That alone would put its markers into the base64 of the displays. */
export function maskRun<Result extends { displays: Display[] }>(result: Result, secrets: Secrets): Result {
  const displays = result.displays.map((one) => maskDisplay(one, secrets));
  return Object.assign(secrets.mask(keepSpelling(result, { ...result, displays: [] })), { displays });
}

export function maskDisplay(display: Display, secrets: Secrets): Display {
  const { mime_type, data } = display;
  const name = secrets.mask(display.name);
  if (isTextType(mime_type)) return { mime_type, data: base64Of(secrets.mask(textOf(display))), name };

  const [marker] = secrets.markersIn(secrets.mask(data));
  if (marker === undefined) return { mime_type, data, name };
  return { mime_type: "text/plain", data: base64Of(`This ${mime_type} is hidden, because it holds ${marker}.`), name };
}
