import { join } from "node:path";
import { withUnixLineEnds } from "./decode_text.ts";
import { parseDotenv } from "./dotenv.ts";
import { readTextFile } from "./read_text.ts";

export interface Environment {
  /** What `.env` in the home folder sets. */
  secrets: Record<string, string>;
  /** The secrets, overlaid by the process's own variables. */
  env: Record<string, string>;
  warnings: string[];
}

export async function loadEnvironment(home: string): Promise<Environment> {
  const file = join(home, ".env");
  const { values: secrets, badLines } = parseDotenv(withUnixLineEnds(await readTextFile(file) ?? ""));

  const warnings = badLines.slice(0, 3)
    .map((line) => `${file}:${line}: Ignored. Expected NAME=value, with any quotes closed.`);
  return { secrets, env: { ...secrets, ...Deno.env.toObject() }, warnings };
}
