/** @import { Schema, Tool } from "./api_types.d.ts" */
/** @import { Api } from "./api.js" */

import { stringifyJson } from "../../../runtime/lib/json.ts";
import { element, find } from "./elements.js";

/** The tools that this token may call, by toolset. */
export class ToolList {
  #api;
  #filter = find("input", "tool-filter");
  /** @type {Tool[]} */
  #tools = [];

  /** @param {Api} api */
  constructor(api) {
    this.#api = api;
    this.#filter.addEventListener("input", () => this.#draw());
  }

  async show() {
    /** @type {{ tools: Tool[] }} */
    const { tools } = await this.#api.get("tools");

    this.#tools = tools;
    this.#draw();
  }

  #draw() {
    const wanted = this.#filter.value.trim().toLowerCase();
    const matches = this.#tools.filter((tool) =>
      [tool.name, tool.toolset, tool.description].some((text) => text.toLowerCase().includes(wanted))
    );

    const groups = Array.from(Map.groupBy(matches, (tool) => tool.toolset)).flatMap(([toolset, tools]) => [
      element("h3", "toolset", toolset),
      element("div", "panel", ...tools.map(toolEntry)),
    ]);
    if (groups.length === 0) groups.push(element("p", "panel empty", "No tools to show."));

    find("div", "tool-list").replaceChildren(...groups);
  }
}

/** @param {Tool} tool */
function toolEntry({ name, description, effects, input_schema, output_schema = {} }) {
  const summary = element(
    "summary",
    "",
    element("code", "", name),
    element("span", "name fill", description),
    ...effects.map((effect) => element("span", "tag", effect)),
  );

  const fields = [...fieldList("Arguments", input_schema), ...fieldList("Result", output_schema)];
  return element("details", "tool", summary, element("div", "facts", element("p", "", description), ...fields));
}

/**
 * @param {string} label
 * @param {Schema} schema
 */
function fieldList(label, { properties = {}, required = [] }) {
  const entries = Object.entries(properties).flatMap(([name, field]) => {
    const hasDefault = field.default !== undefined;
    const mark = required.includes(name) && !hasDefault ? "" : "?";
    const type = hasDefault ? `${typeOf(field)} = ${stringifyJson(field.default)}` : typeOf(field);

    return [
      element("dt", "", name + mark),
      element("dd", "", element("code", "note", type), " ", field.description ?? ""),
    ];
  });
  return entries.length > 0 ? [element("h3", "", label), element("dl", "", ...entries)] : [];
}

/**
 * @param {Schema} schema
 * @returns {string}
 */
function typeOf(schema) {
  if (schema.enum) return schema.enum.map((value) => stringifyJson(value)).join(" | ");
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" | ");
  if (schema.items) return `array of ${typeOf(schema.items)}`;
  return [schema.type ?? "any"].flat().join(" | ");
}
