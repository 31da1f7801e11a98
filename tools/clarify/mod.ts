import { z } from "zod";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";

const MAX_CHOICES = 4;
const MAX_QUESTION_CHARS = 10_000;
const MAX_CHOICE_CHARS = 1000;

/** Lets a model or a script ask the user a question. */
export function clarifyTools(): Tool[] {
  return [defineTool({
    name: "clarify",
    description: "Ask the user a question, and wait for the answer. Use it when the task is ambiguous and a wrong " +
      "guess would be costly. Do not use it to confirm a dangerous command: that is asked about anyway.",
    effects: [],
    input: z.object({
      question: z.string().trim().min(1).max(MAX_QUESTION_CHARS).describe("The question, without the choices."),
      choices: z.array(z.string().trim().min(1).max(MAX_CHOICE_CHARS)).max(MAX_CHOICES).optional()
        .describe("Answers to offer. The user may still type another. Leave it out for an open question."),
    }),
    output: z.object({
      question: z.string(),
      choices_offered: z.array(z.string()).describe("Empty for an open question."),
      user_response: z.string().describe("The text of a choice, or the user's own words."),
    }),
    intent: ({ question, choices = [] }) => ({ ask: { question, choices } }),
    run: ({ question, choices = [] }, { answer }) => ({ question, choices_offered: choices, user_response: answer! }),
  })];
}
