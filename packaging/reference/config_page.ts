import { z } from "zod";
import { configSchema } from "../../tools/config_schema.ts";
import { fieldsOf, optionsOf, type Schema, valueOf } from "./fields.ts";
import { code, codeList, defaultCell, page, prose, table, typeCell } from "./markdown.ts";

const INTRODUCTION = `# Config reference

Every key of \`config.yaml\`. [Configuration](../configuration.md) says how the file is read and changed. A key that is
left out takes its default. \`NAME\` stands for a name of your choice, and \`map<T>\` has keys of any name.`;

interface Section {
  path: string;
  schema: Schema;
}

export function configJsonSchema(): Schema {
  return z.toJSONSchema(configSchema, { io: "input", unrepresentable: "any" });
}

export function configPage(): string {
  const root = { path: "", schema: configJsonSchema() };
  const sections = sectionsIn(root).filter((section) => rowsOf(section).length > 0);
  const tops = sections.map(({ path }) => path).filter((path) => /^\w+(\.NAME)?$/.test(path)).sort();

  return page([
    INTRODUCTION,
    tops.map((path) => `[${code(path)}](#${path.replace(".", "").toLowerCase()})`).join(" · "),
    "## Top-level keys",
    keyTable(root),
    ...sections.flatMap((section) => {
      const twin = sections.find(({ schema }) => keysOf(schema) === keysOf(section.schema))!;
      return [`## ${section.path}`, twin === section ? keyTable(section) : `The same keys as ${code(twin.path)}.`];
    }),
  ]);
}

/** The keys that nothing describes, which would be blank rows. */
export function undescribedKeys(): string[] {
  const root = { path: "", schema: configJsonSchema() };

  return [root, ...sectionsIn(root)].flatMap((section) =>
    rowsOf(section).filter(({ schema }) => !schema.description).map(({ name }) => join(section.path, name))
  );
}

function sectionsIn(parent: Section): Section[] {
  return fieldsOf(parent.schema).flatMap(({ name, schema }) => {
    const path = join(parent.path, name);
    const entry = fieldsOf(schema).length === 0 && valueOf(schema);
    const section = entry ? { path: `${path}.NAME`, schema: entry } : { path, schema };

    return fieldsOf(section.schema).length === 0 || isListed(schema) ? [] : [section, ...sectionsIn(section)];
  });
}

/** A section that has a description, while its keys have none, takes one row in its parent's table. */
function isListed(schema: Schema): boolean {
  const fields = fieldsOf(schema);
  return Boolean(schema.description) && fields.length > 0 && fields.every(({ schema }) => !schema.description);
}

/** Its keys, without those that are only a heading for others. */
function rowsOf({ schema }: Section) {
  const isHeading = (schema: Schema) => !schema.description && optionsOf(schema).every(({ properties }) => properties);
  return fieldsOf(schema).filter(({ schema }) => !isHeading(schema));
}

function keyTable(section: Section): string {
  const rows = rowsOf(section).map(({ name, schema, required }) => {
    const keys = isListed(schema) ? ` Keys: ${codeList(fieldsOf(schema).map(({ name }) => name))}.` : "";
    return [
      code(name),
      typeCell(schema),
      required ? "required" : defaultCell(schema),
      prose(schema.description) + keys,
    ];
  });
  return table(["Key", "Type", "Default", "Meaning"], rows);
}

function keysOf(schema: Schema): string {
  return JSON.stringify(fieldsOf(schema));
}

function join(path: string, name: string): string {
  return path === "" ? name : `${path}.${name}`;
}
