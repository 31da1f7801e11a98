import { PRESETS } from "../../tools/presets.ts";
import type { BuiltinTool } from "./builtin_tools.ts";
import { fieldsOf, itemOf, optionsOf, type Schema } from "./fields.ts";
import { code, codeList, defaultCell, page, prose, table, typeCell } from "./markdown.ts";

const INTRODUCTION = `# Tool reference

Every built-in tool, in the words that a model is given. \`talaria tools list --all\` says which of them can work on your
machine, and what the others need. \`talaria tools schema NAME\` prints one tool's whole JSON Schema.

A \`?\` marks a field that a result may lack, and \`map<T>\` has keys of any name. An argument that is \`null\` is absent.
Effects are the most that a call may do.`;

/** How many levels of objects a result's type shows. */
const RESULT_DEPTH = 2;

export function toolsPage(tools: readonly BuiltinTool[]): string {
  const toolsets = [...Map.groupBy(tools, ({ toolset }) => toolset)];
  const link = ({ name }: BuiltinTool) => `[${code(name)}](#${name})`;

  return page([
    INTRODUCTION,
    table(["Toolset", "Tools"], toolsets.map(([name, tools]) => [code(name), tools.map(link).join(", ")])),
    table(["Preset", "Enables"], Object.entries(PRESETS).map(([name, list]) => [code(name), codeList(list)])),
    ...toolsets.flatMap(([name, tools]) => [`## The ${name} toolset`, ...tools.flatMap(section)]),
  ]);
}

function section({ name, description, effects, scriptable, aliases = {}, input, output = {} }: BuiltinTool): string[] {
  const aliasesOf = (target: string | null) => Object.keys(aliases).filter((alias) => aliases[alias] === target);
  const ignored = aliasesOf(null);

  const notes = [
    `Effects: ${effects.join(", ") || "none"}.`,
    ...scriptable === false ? ["Scripts cannot call it."] : [],
    ...ignored.length > 0 ? [`Accepts and ignores ${codeList(ignored)}.`] : [],
  ];
  const results = fieldsOf(output).map(({ name, schema, required }) => [
    code(required ? name : `${name}?`),
    typeCell(schema, RESULT_DEPTH),
    prose(schema.description),
  ]);

  return [
    `### ${name}`,
    prose(description),
    notes.join(" "),
    table(["Argument", "Type", "Default", "Meaning"], argumentRows(input, "", aliasesOf)),
    resultBlock(results),
  ];
}

function argumentRows(parent: Schema, prefix: string, aliasesOf: (path: string) => string[]): string[][] {
  return fieldsOf(parent).flatMap(({ name, schema, required }) => {
    const path = prefix + name;
    const names = [path, ...aliasesOf(path)].map(code).join(" or ");
    const items = optionsOf(schema).map(itemOf).filter((item) => item !== undefined);

    return [
      [names, typeCell(schema), required ? "required" : defaultCell(schema), prose(schema.description)],
      ...argumentRows(schema, `${path}.`, aliasesOf),
      ...items.flatMap((item) => argumentRows(item, `${path}[].`, aliasesOf)),
    ];
  });
}

/** Most result fields have no description, so they are shown as a list rather than a table. */
function resultBlock(results: readonly string[][]): string {
  if (results.length === 0) return "";

  const items = results.map(([name, type, meaning]) => `- ${name}: ${type}${meaning && `. ${meaning}`}`);
  return `Result:\n\n${[...new Set(items)].join("\n")}`;
}
