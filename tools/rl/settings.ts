import { z } from "zod";
import { ToolError } from "../../runtime/lib/errors.ts";
import { parseArguments } from "../../runtime/tool/arguments.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import { BATCH_PLATFORM, PRESETS } from "../presets.ts";
import { MAX_GROUP_SIZE, type RlDeps } from "./config.ts";
import { findEnvironment } from "./environments.ts";

const count = z.int().min(1);

/** The settings that a caller may change. They use Atropos' names where it has one. */
export const settingsSchema = z.object({
  group_size: count.max(MAX_GROUP_SIZE).default(4).describe("Rollouts of each row."),
  total_steps: count.nullable().default(null).describe("How many rows to run, from the first. By default, all."),
  max_num_workers: count.max(256).default(4).describe("Rollouts under way at once."),
  max_turns: count.default(10).describe("The most model calls in one rollout."),
  max_token_length: count.nullable().default(null).describe("The most tokens in one reply of the model."),
  temperature: z.number().min(0).max(2).nullable().default(null).describe("The sampling temperature."),
  model: z.string().min(1).nullable().default(null).describe("By default, the caller's model, or else the config's."),
  toolsets: z.array(z.string()).min(1).default([...PRESETS[BATCH_PLATFORM]!])
    .describe("For the rows that name none. A row never gets a tool that the caller lacks."),
});

export type Settings = z.output<typeof settingsSchema>;

export async function selectEnvironment(deps: RlDeps, scope: Scope, name: string): Promise<object> {
  const { file_path } = await findEnvironment(deps, name);

  await save(deps, scope, ["selected"], name);
  return { message: `Selected environment: ${name}`, environment: name, file_path };
}

export function currentSettings(deps: RlDeps, scope: Scope): { environment: string; settings: Settings } {
  const environment = load(deps, scope, ["selected"]);
  if (typeof environment !== "string") {
    throw new ToolError("not_found", "No environment is selected. Call rl_select_environment first.");
  }

  const edits = Object.keys(settingsSchema.shape).map((field) => [field, load(deps, scope, [environment, field])]);
  return { environment, settings: settingsSchema.parse(Object.fromEntries(edits)) };
}

export function describeSettings(deps: RlDeps, scope: Scope): object {
  const { environment, settings } = currentSettings(deps, scope);

  const configurable_fields = Object.entries(settingsSchema.shape).map(([name, schema]) => {
    const { type, anyOf } = z.toJSONSchema(schema);
    return {
      name,
      type: [type ?? anyOf?.[0]?.type].flat()[0],
      default: schema.parse(undefined),
      description: schema.description,
      current_value: settings[name as keyof Settings],
    };
  });
  const locked_fields = Object.entries(lockedValues(deps)).map(([name, locked_value]) => ({ name, locked_value }));
  return { environment, configurable_fields, locked_fields };
}

export async function editSetting(deps: RlDeps, scope: Scope, field: string, value: unknown): Promise<object> {
  const { environment } = currentSettings(deps, scope);
  const fields = Object.keys(settingsSchema.shape);

  if (Object.hasOwn(lockedValues(deps), field)) {
    throw new ToolError("denied", `${field} is locked. Only rl.${field} in config.yaml sets it.`);
  }
  if (!fields.includes(field)) {
    throw new ToolError("invalid_arguments", `No field is named "${field}". The fields are: ${fields.join(", ")}.`);
  }

  // The value is coerced like a tool argument. It has no type in the schema, so models often quote a number.
  const settings = parseArguments({ name: "rl_edit_config", input: settingsSchema }, { [field]: value });
  const parsed = settings[field as keyof Settings];

  await save(deps, scope, [environment, field], parsed);
  const message = `Updated ${field} = ${JSON.stringify(parsed)}`;
  return { message, field, value: parsed, config: currentSettings(deps, scope).settings };
}

function lockedValues({ config: { trainer, tokenizer }, kernel }: RlDeps): Record<string, unknown> {
  const shown = (url?: string) => url?.replace(/\/\/[^/]*@/, "//") ?? null;

  return kernel.secrets.mask({
    "trainer.base_url": shown(trainer.base_url),
    "trainer.api_key": trainer.api_key ? "(set)" : null,
    "trainer.weight": trainer.weight,
    "tokenizer.base_url": shown(tokenizer.base_url),
    "tokenizer.api_key": tokenizer.api_key ? "(set)" : null,
    "tokenizer.model": tokenizer.model ?? null,
  });
}

/** Each field has its own row, so that edits from two processes cannot undo each other. */
function keyOf({ principal }: Scope, path: string[]): string {
  return `rl ${JSON.stringify([principal.owner, ...path])}`;
}

function load({ kernel }: RlDeps, scope: Scope, path: string[]): unknown {
  const row = kernel.store.sql("SELECT value FROM settings WHERE name = ?").get(keyOf(scope, path));
  return row && JSON.parse(String(row.value));
}

async function save({ kernel: { store } }: RlDeps, scope: Scope, path: string[], value: unknown): Promise<void> {
  const insert = store.sql("INSERT OR REPLACE INTO settings (name, value) VALUES (?, ?)");
  await store.write(() => insert.run(keyOf(scope, path), JSON.stringify(value)));
}
