/** @import { Schema } from "./api_types.d.ts" */

import { stringifyJson } from "../../../runtime/lib/json.ts";
import { element } from "./elements.js";

/** Definitions that refer to each other can expand to far more than they hold. */
const MAX_FIELDS = 500;

/**
 * The fields of a JSON Schema as a list, with the fields of each nested object below it. It is empty if there are none.
 * @param {Schema} root
 */
export function fieldLists(root) {
  let room = MAX_FIELDS;

  /**
   * @param {Schema} schema
   * @param {Schema[]} parents The schemas that this one is inside. A schema that holds itself is shown once.
   * @returns {Element[]}
   */
  function listsOf(schema, parents) {
    if (parents.includes(schema) || room <= 0) return [];
    const path = [...parents, schema];

    const entries = Object.entries(schema.properties ?? {}).flatMap(([name, field]) => {
      const hasDefault = field.default !== undefined;
      const mark = schema.required?.includes(name) && !hasDefault ? "" : "?";
      const type = typeOf(field, root) + (hasDefault ? ` = ${stringifyJson(field.default)}` : "");
      const description = field.description ?? referredTo(field, root)?.description ?? "";

      room--;
      return [
        element("dt", "", name + mark),
        element("dd", "", element("code", "note", type), " ", description),
        ...listsOf(field, path).map((list) => element("dd", "nested", list)),
      ];
    });

    const inner = [referredTo(schema, root), schema.items, schema.additionalProperties, ...variantsOf(schema)];
    const innerLists = inner.flatMap((one) => one && one !== true ? listsOf(one, path) : []);
    return entries.length > 0 ? [element("dl", "", ...entries), ...innerLists] : innerLists;
  }

  return listsOf(root, []);
}

/** @param {Schema} schema */
function variantsOf({ anyOf, oneOf, allOf }) {
  return anyOf ?? oneOf ?? allOf ?? [];
}

/**
 * @param {Schema} schema
 * @param {Schema} root
 */
function referredTo({ $ref }, root) {
  return $ref === "#" ? root : (root.$defs ?? root.definitions)?.[$ref?.split("/").at(-1) ?? ""];
}

/**
 * @param {Schema} schema
 * @param {Schema} root
 * @param {Schema[]} parents
 * @returns {string}
 */
function typeOf(schema, root, parents = []) {
  /** @param {Schema} inner */
  const innerType = (inner) => parents.includes(inner) ? "any" : typeOf(inner, root, [...parents, schema]);
  const target = referredTo(schema, root);
  const variants = variantsOf(schema);

  if (target) return innerType(target);
  if (schema.const !== undefined) return stringifyJson(schema.const);
  if (schema.enum) return schema.enum.map((value) => stringifyJson(value)).join(" | ");
  if (variants.length > 0) return [...new Set(variants.map(innerType))].join(" | ");
  if (schema.items) return `array of ${innerType(schema.items)}`;
  return [schema.type ?? "any"].flat().join(" | ");
}
