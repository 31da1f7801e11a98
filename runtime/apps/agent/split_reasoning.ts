import type { AssistantMessage } from "./message.ts";

/** A reply that was cut short may never close its tag. */
const LEADING_THOUGHT = /^\s*<(think|REASONING_SCRATCHPAD)>(.*?)(?:<\/\1>|$)/s;

/** Tells a reply's reasoning from what it says, whether the provider did so or the model only put it in tags. */
export function splitReasoning({ reasoning, content }: AssistantMessage): { reasoning: string; text: string } {
  const isSplit = reasoning.some(({ text }) => text.trim() !== "");
  const [tagged = "", , inTags = ""] = LEADING_THOUGHT.exec(content) ?? (isSplit ? [] : openedEarlier(content));
  const thoughts = [...reasoning.map(({ text }) => text), inTags].map((text) => text.trim());

  return { reasoning: thoughts.filter(Boolean).join("\n"), text: content.slice(tagged.length).trim() };
}

/** Some chat templates open the tag in the prompt, so the reply has only its end, on a line of its own. */
function openedEarlier(content: string): string[] {
  const at = content.search(/^<\/think>$/m);
  const thought = content.slice(0, at);
  const isQuoted = thought.includes("<think>") || (thought.match(/^ *(```|~~~)/gm) ?? []).length % 2 === 1;
  return at < 0 || isQuoted ? [] : [`${thought}</think>`, "think", thought];
}
