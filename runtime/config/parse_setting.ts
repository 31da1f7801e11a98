import type { z } from "zod";
import { SchemaOutline } from "./known_keys.ts";
import { YamlSource } from "./yaml_source.ts";

/** Parses a value typed on the command line: as plain text if the key takes only strings, and otherwise as YAML. */
export function parseSetting(schema: z.ZodType, key: string, text: string): unknown {
  if (new SchemaOutline(schema).takesOnlyText(key.split("."))) return text;

  // Only `null`, spelled out, restores the default. An empty value is more likely an unset shell variable.
  const { value } = new YamlSource(text, `The value for ${key}`);
  return value === null && text !== "null" ? text : value;
}
