/** @import { Run, RunOptions, Rights } from "./api_types.d.ts" */

import { visible } from "../../../runtime/lib/text.ts";
import { element } from "./elements.js";
import { clip } from "./format.js";

const MAX_VALUE_CHARS = 60;

/**
 * The arguments that make a new run like a past one, apart from its script and inputs.
 * @param {Run} run
 * @param {Rights} rights
 * @returns {RunOptions}
 */
export function optionsOf({ options: { toolsets = [], ...rest }, workspace, caller_tools: tools }, rights) {
  const hasAllTools = new Set(toolsets).symmetricDifference(new Set(rights.toolsets)).size === 0;
  return { ...!hasAllTools && { toolsets }, ...rest, ...workspace && { workspace }, ...tools && { tools } };
}

/** @param {RunOptions} options */
export function optionTags(options) {
  return Object.entries(options).map(([name, value]) => {
    // `safe` limits all the other toolsets, so it is the one to see.
    const values = [value].flat().toSorted((a, b) => Number(b === "safe") - Number(a === "safe"));
    const text = visible(values.join(", ") || "none");

    const tag = element("span", "tag", `${name}: ${clip(text, MAX_VALUE_CHARS)}`);
    tag.title = text;
    return tag;
  });
}
