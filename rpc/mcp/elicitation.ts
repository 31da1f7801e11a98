/** An approval or a question, as a form for an MCP client's user. */

import type { ElicitRequestFormParams } from "@modelcontextprotocol/server";
import { z } from "zod";
import { isRecord, stringifyJson } from "../../runtime/lib/json.ts";
import { visible } from "../../runtime/lib/text.ts";
import type { Answer, UserPrompt } from "../../runtime/tool/prompt.ts";

/** A client cannot answer "always": that would change the rules for everyone else. */
const DECISIONS = ["once", "session", "deny"] as const;

const reply = z.object({
  action: z.literal("accept"),
  content: z.object({ decision: z.enum(DECISIONS).default("once"), answer: z.string().optional() }).prefault({}),
});

export function formFor(
  { tool, arguments: args, reason, question, choices = [] }: UserPrompt,
): ElicitRequestFormParams {
  if (question !== undefined) {
    const description = choices.length > 0 ? `Such as: ${choices.join("; ")}` : undefined;
    const answer = { type: "string", title: "Answer", description } as const;
    return { message: question, requestedSchema: { type: "object", properties: { answer }, required: ["answer"] } };
  }

  const fields = Object.entries(isRecord(args) ? args : {})
    .map(([name, value]) => `${visible(name)}: ${visible(typeof value === "string" ? value : stringifyJson(value))}`);
  const description = "session covers the same call for the rest of this script.";

  return {
    message: [`${tool} needs approval. ${visible(reason)}`, ...fields].join("\n"),
    requestedSchema: {
      type: "object",
      properties: {
        decision: { type: "string", title: "Allow it?", description, enum: [...DECISIONS], default: "once" },
      },
    },
  };
}

/** Any reply that is not a valid acceptance counts as "deny". */
export function parseAnswer(result: unknown, { question }: UserPrompt): Answer {
  const { data } = reply.safeParse(result);
  if (!data) return "deny";

  if (question === undefined) return data.content.decision;
  return data.content.answer === undefined ? "deny" : { text: data.content.answer };
}

/** A client that declares the capability without naming a mode supports forms. */
export function hasForms(capabilities: unknown): boolean {
  const { elicitation } = isRecord(capabilities) ? capabilities : {};
  return isRecord(elicitation) && (elicitation.form !== undefined || elicitation.url === undefined);
}
