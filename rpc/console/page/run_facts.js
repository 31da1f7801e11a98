/** @import { Run, ToolCall } from "./api_types.d.ts" */

import { floatText } from "../../../runtime/lib/json_spelling.ts";
import { visible } from "../../../runtime/lib/text.ts";
import { ansiText } from "./ansi.js";
import { element, labelled } from "./elements.js";
import { clip, count, duration, exactJson, shortId } from "./format.js";

const MAX_OUTCOME_CHARS = 100_000;
const MAX_INPUT_CHARS = 4000;
const MAX_TOOL_CALLS = 20;

/**
 * @param {Run} run
 * @param {boolean} ended
 */
export function headlineOf({ run_id, engine, duration_seconds }, ended) {
  return [shortId(run_id), engine, ended && duration(duration_seconds * 1000)].filter(Boolean).join(" · ");
}

/**
 * Each entry links to the runs that share it.
 * @param {Run} run
 */
export function metadataLinks({ metadata = {} }) {
  return Object.entries(metadata).map(([key, value]) => {
    const link = element("a", "tag", visible(`${key}: ${value}`));
    link.href = `#runs?${new URLSearchParams({ [`metadata.${key}`]: value })}`;
    return link;
  });
}

/** @param {Run} run */
export function outcomeOf(run) {
  const { error, result, result_repr } = run;
  if (error) return [labelled("Error", ansiText(clip(error, MAX_OUTCOME_CHARS)), "failure")];

  const text = result === null ? result_repr : floatText(run, "result") ?? exactJson(result);
  return text === null ? [] : [labelled("Result", ansiText(clip(text, MAX_OUTCOME_CHARS)))];
}

/**
 * The calls that only the program that started the run can answer.
 * @param {ToolCall[]} calls
 */
export function toolCallsCard(calls) {
  const rest = calls.length - MAX_TOOL_CALLS;

  return element(
    "article",
    "approval",
    element("h3", "", `Waiting for ${count(calls.length)} tool ${calls.length === 1 ? "result" : "results"}`),
    element("p", "", "These tools belong to the program that started the run, which must send their results."),
    ...calls.slice(0, MAX_TOOL_CALLS).flatMap(({ id, name, input }) => [
      element("p", "", element("code", "", visible(name)), " ", element("span", "note", visible(String(id)))),
      element("pre", "", clip(exactJson(input), MAX_INPUT_CHARS)),
    ]),
    ...rest > 0 ? [element("p", "note", `And ${count(rest)} more.`)] : [],
  );
}
