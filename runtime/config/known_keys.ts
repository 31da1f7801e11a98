import { z } from "zod";
import { intendedName, nearest } from "../lib/nearest.ts";
import type { Problem } from "./check_settings.ts";
import { ConfigError } from "./config_error.ts";
import { formatKeyPath, type KeyPath, valueAt } from "./key_path.ts";
import { looksLikeRestriction } from "./restrictions.ts";

type Shape = z.core.JSONSchema.JSONSchema;

/** Looks up what a schema accepts at a key. Building one takes milliseconds, so loading a valid config never does. */
export class SchemaOutline {
  readonly #root: Shape;

  constructor(schema: z.ZodType) {
    this.#root = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  }

  has(path: KeyPath): boolean {
    return this.#shapesAt(path).length > 0;
  }

  keysAt(path: KeyPath): string[] {
    return this.#shapesAt(path).flatMap((shape) => Object.keys(shape.properties ?? {}).concat(namedKeys(shape) ?? []));
  }

  /** The paths at which the schema has a key of this name. */
  placesOf(name: string, section: KeyPath = []): KeyPath[] {
    return this.keysAt(section).flatMap((key) =>
      key === name ? [[...section, key]] : this.placesOf(name, [...section, key])
    );
  }

  takesOnlyText(path: KeyPath): boolean {
    return this.#shapesAt(path).every((shape) => shape.type === "string" || shape.type === "null");
  }

  #shapesAt(path: KeyPath): Shape[] {
    let shapes = alternatives(this.#root);
    for (const key of path) shapes = shapes.flatMap((shape) => alternatives(child(shape, key)));
    return shapes;
  }
}

function child(shape: Shape, key: PropertyKey): unknown {
  if (typeof key !== "string") return shape.items;
  if (shape.properties && Object.hasOwn(shape.properties, key)) return shape.properties[key];
  if (namedKeys(shape)?.includes(key) === false) return undefined;

  const takesAnything = Object.keys(shape).every((keyword) => keyword === "description" || keyword === "default");
  return takesAnything ? shape : shape.additionalProperties;
}

/** The keys of a record whose keys are an enum. */
function namedKeys({ propertyNames }: Shape): string[] | undefined {
  return isShape(propertyNames) ? propertyNames.enum?.map(String) : undefined;
}

function alternatives(shape: unknown): Shape[] {
  if (!isShape(shape)) return [];
  return (shape.anyOf ?? shape.oneOf)?.flatMap(alternatives) ?? [shape];
}

function isShape(value: unknown): value is Shape {
  return typeof value === "object" && value !== null;
}

const MAX_WARNINGS = 5;
const MAX_KEYS_LISTED = 8;

/** Sorts unknown keys into errors and warnings. Hermes' own file has dozens, so past a few they share one warning. */
export function classifyUnknownKeys(
  paths: KeyPath[],
  settings: unknown,
  outline: SchemaOutline,
): { errors: Problem[]; warnings: Problem[] } {
  const keysAt = (section: KeyPath) => outline.keysAt(section);
  const restricting = paths.filter((path) => looksLikeRestriction(path, valueAt(settings, path), keysAt));
  const errors = restricting.map((path) => unknownKey(path, outline));
  const harmless = paths.filter((path) => !restricting.includes(path));

  const isFew = harmless.length <= MAX_WARNINGS;
  const named = harmless.filter((path) => isFew || intendedName(String(path.at(-1)), keysAt(path.slice(0, -1))))
    .slice(0, MAX_WARNINGS);
  const rest = harmless.filter((path) => !named.includes(path));

  const warnings = named.map((path) => unknownKey(path, outline, "Unknown key, ignored."));
  if (rest.length > 0) warnings.push(summary(rest));
  return { errors, warnings };
}

/** Throws a `ConfigError` unless the schema has the key. */
export function requireKnownKey(path: KeyPath, outline: SchemaOutline): void {
  const wrong = path.map((_, depth) => path.slice(0, depth + 1)).find((prefix) => !outline.has(prefix));
  if (wrong) throw new ConfigError(`${formatKeyPath(wrong)}: ${unknownKey(wrong, outline).message}`);
}

export function unknownKey(path: KeyPath, outline: SchemaOutline, prefix = "Unknown key."): Problem {
  const section = path.slice(0, -1);
  const key = String(path.at(-1));

  const isMisspelt = intendedName(key, outline.keysAt(section)) !== undefined;
  const places = isMisspelt ? [] : outline.placesOf(key).map(formatKeyPath);
  if (places.length > 0) {
    return { path, message: `${prefix} Did you mean ${nearest(formatKeyPath(path), places).join(" or ")}?` };
  }

  const [closest] = nearest(key, outline.keysAt(section), 1);
  if (closest === undefined) return { path, message: prefix };

  return { path, message: `${prefix} The nearest known key is ${formatKeyPath([...section, closest])}.` };
}

function summary(paths: KeyPath[]): Problem {
  const sectionsFirst = paths.toSorted((a, b) => a.length - b.length);
  const listed = sectionsFirst.slice(0, MAX_KEYS_LISTED).map(formatKeyPath).join(", ");
  const more = paths.length > MAX_KEYS_LISTED ? ` and ${paths.length - MAX_KEYS_LISTED} more` : "";
  return { path: [], message: `Ignored keys that Talaria does not use: ${listed}${more}.` };
}
