import { join } from "node:path";
import { z } from "zod";
import { loadConfig } from "../../../runtime/config/load_config.ts";

const pattern = z.string().refine((source) => {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}, "This is not a regular expression");

const names = z.array(z.string());

/** Has one of each kind of section, so that these tests do not change when the product gains a setting. */
export const schema = z.strictObject({
  terminal: z.strictObject({
    backend: z.enum(["local", "docker"]).default("local"),
    timeout: z.number().positive().default(180),
    pty: z.boolean().default(false),
    note: z.string().optional(),
    binds: names.default([]),
  }).prefault({}),
  sandbox: z.strictObject({ memory_mb: z.int().default(512), cache_dir: z.string().optional() }).prefault({}),
  approval: z.strictObject({ always_allow: z.array(pattern).default([]) }).prefault({}),
  toolsets: z.union([z.record(z.string(), names), names]).optional(),
});

/** A temporary home folder. */
export function sampleHome(config?: string | Uint8Array, dotenv?: string) {
  const home = Deno.makeTempDirSync();
  const file = join(home, "config.yaml");

  if (config !== undefined) {
    Deno.writeFileSync(file, typeof config === "string" ? new TextEncoder().encode(config) : config);
  }
  if (dotenv !== undefined) Deno.writeTextFileSync(join(home, ".env"), dotenv);

  return {
    home,
    file,
    load: (overrides?: unknown) => loadConfig(schema, { home, overrides }),
    read: (name = "config.yaml") => Deno.readTextFileSync(join(home, name)),
    [Symbol.dispose]: () => Deno.removeSync(home, { recursive: true }),
  };
}
