import { z } from "zod";
import { isRecord } from "../../lib/json.ts";
import type { Language } from "../../process/frames.ts";
import { languageName } from "../../runs/language.ts";

const text = z.string({ error: ({ input }) => input === undefined ? "It is missing" : "It must be text" })
  .regex(/\S/, "It is blank");

const fileName = z.string().refine(
  (name) => !name.includes("\0") && name.split("/").every((part) => part !== "" && part !== ".."),
  "A file needs a relative path that stays in the workspace",
);

const rowSchema = z.looseObject({
  prompt: text,
  id: z.union([z.string(), z.number(), z.bigint()], "It must be text or a number").transform(String).optional(),
  toolsets: z.array(z.string()).optional(),
  image: text.optional(),
  files: z.record(fileName, z.string()).optional(),
  check: text.optional(),
  code: text.optional(),
  language: languageName.optional(),
});

export const ROW_FIELDS: readonly string[] = Object.keys(rowSchema.shape);

/** One task of a batch. Fields of your own are allowed, and its check can read them. */
export interface Row {
  prompt: string;
  id?: string | number;
  /** In place of the batch's. */
  toolsets?: readonly string[];
  /** The container image to work in. */
  image?: string;
  /** Paths and their text, laid in the row's own workspace. */
  files?: Readonly<Record<string, string>>;
  /** A Python script that runs afterwards in that workspace. Its result is the reward. */
  check?: string;
  /** A script to run in place of asking a model. */
  code?: string;
  language?: Language;
  [field: string]: unknown;
}

/** The row, or what is wrong with it. */
export function parseRow(value: unknown): Row | string {
  if (!isRecord(value)) return 'A row must be an object, such as {"prompt": "…"}.';

  const { docker_image, files, ...given } = withoutNulls(value);
  const row = withoutNulls({ image: docker_image, ...given, files: isRecord(files) ? withoutNulls(files) : files });

  const parsed = rowSchema.safeParse(row);
  if (parsed.success) return parsed.data;

  return parsed.error.issues.slice(0, 3).map((issue) => {
    const { message } = issue.code === "invalid_key" ? issue.issues[0] ?? issue : issue;
    return `${issue.path.join(".")}: ${message}.`;
  }).join(" ");
}

/** Tables are exported with a null wherever a row lacks a column. */
function withoutNulls(record: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => (value ?? null) !== null));
}
