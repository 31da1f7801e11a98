import type { AssistantMessage } from "./message.ts";

/** A reply that was cut short may never close its tag. */
const LEADING_THOUGHT = /^\s*<(think|REASONING_SCRATCHPAD)>(.*?)(?:<\/\1>|$)/s;

/** Tells a reply's reasoning from what it says, whether the provider did so or the model only put it in tags. */
export function splitReasoning({ reasoning, content }: AssistantMessage): { reasoning: string; text: string } {
  const [tagged = "", , inTags = ""] = LEADING_THOUGHT.exec(content) ?? [];
  const thoughts = [...reasoning.map(({ text }) => text), inTags].map((text) => text.trim());

  return { reasoning: thoughts.filter(Boolean).join("\n"), text: content.slice(tagged.length).trim() };
}
