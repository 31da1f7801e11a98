import { choicesOf, fieldsOf, itemOf, optionsOf, type Schema, valueOf } from "./fields.ts";

/** A maximum above this only keeps a number within what a timer or a double can hold. */
const NO_REAL_LIMIT = 2_147_483;

/** A type as TypeScript would have it, to `depth` levels of objects. */
export function spellType(schema: Schema, depth = 0): string {
  return [...new Set(optionsOf(schema).map((option) => spellOption(option, depth)))].join(" | ");
}

/** The range of a number, in words, if it has an upper end. */
export function spellRange({ minimum, maximum }: Schema): string | undefined {
  if (maximum === undefined || maximum === NO_REAL_LIMIT || maximum === Number.MAX_SAFE_INTEGER) return undefined;
  return minimum === undefined || minimum === Number.MIN_SAFE_INTEGER ? `to ${maximum}` : `${minimum} to ${maximum}`;
}

function spellOption(schema: Schema, depth: number): string {
  const choices = choicesOf(schema);
  if (choices) return choices.map((choice) => JSON.stringify(choice)).join(" | ");

  if (schema.type === "array") {
    const item = itemOf(schema) ?? {};
    const isUnion = (choicesOf(item) ?? optionsOf(item)).length > 1;
    return isUnion ? `(${spellType(item, depth)})[]` : `${spellType(item, depth)}[]`;
  }
  return schema.type === "object" ? spellObject(schema, depth) : String(schema.type ?? "any");
}

function spellObject(schema: Schema, depth: number): string {
  const fields = fieldsOf(schema);
  if (fields.length === 0) return `map<${spellType(valueOf(schema) ?? {}, depth)}>`;
  if (depth === 0) return "object";

  const members = fields.map(({ name, schema, required }) =>
    `${name}${required ? "" : "?"}: ${spellType(schema, depth - 1)}`
  );
  return `{${members.join(", ")}}`;
}
