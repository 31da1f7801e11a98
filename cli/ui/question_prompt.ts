import type { Clarification, Clarify } from "../../mod.ts";
import { visible } from "../../runtime/lib/text.ts";
import { declined } from "../../runtime/policy/prompt.ts";
import { PLAIN_TEXT } from "./approval_prompt.ts";
import type { Keyboard } from "./keyboard.ts";
import { stderr } from "./output.ts";

/** Who answers questions for a command: the person at the terminal, or nobody. */
export function clarifierAt(keyboard: Keyboard): Clarify | undefined {
  if (!stderr.isTerminal) return undefined;

  return async (request, { signal }) => {
    stderr.line(describe(request));

    const line = await keyboard.editLine("Answer: ", signal).finally(() => signal.aborted && stderr.line(""));
    const typed = line?.trim() ?? "";
    if (typed === "") throw declined();

    return request.choices.find((_, index) => typed === String(index + 1)) ?? typed;
  };
}

/** The script's own lines are indented, so that they cannot pass for a request for approval. */
function describe({ question, choices }: Clarification): string {
  const how = choices.length > 0 ? "Type a number or your own answer" : "Type your answer";

  return [
    PLAIN_TEXT,
    "Question:",
    ...question.split(/\r?\n/).map((line) => `  ${visible(line)}`),
    ...choices.map((choice, index) => `    ${index + 1}. ${visible(choice)}`),
    `${how}. Enter alone declines.`,
  ].join("\n");
}
