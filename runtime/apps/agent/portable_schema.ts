import type { ToolSchema } from "../../tool/user_tool.ts";

const BOUNDS = ["minimum", "maximum", "maxLength", "maxItems"];
const MAX_BOUND = 1000;

/**
 * A tool as any server will take it. llama.cpp makes a grammar of each schema: it knows too little of patterns (not
 * even `\w`), and spells a bound out in full. Neither tells a model much, and dispatch holds calls to the whole schema.
 */
export function portableSchema({ name, description, input_schema }: ToolSchema): ToolSchema {
  const json = JSON.stringify(input_schema, (keyword, value) => isPortable(keyword, value) ? value : undefined);
  return { name, description, input_schema: JSON.parse(json) };
}

function isPortable(keyword: string, value: unknown): boolean {
  if (keyword === "pattern" && typeof value === "string") return false;
  return !(BOUNDS.includes(keyword) && typeof value === "number" && Math.abs(value) > MAX_BOUND);
}
