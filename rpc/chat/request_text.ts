import type { Button } from "../../runtime/apps/chat/chat_platform.ts";
import { isRecord, stringifyJson } from "../../runtime/lib/json.ts";
import { clip, visible } from "../../runtime/lib/text.ts";
import type { Answer } from "../../runtime/tool/prompt.ts";
import type { Request } from "./requests.ts";

/** One message holds this, and the line that is added once it has been answered. */
const MAX_CHARS = 3500;
const MAX_LABEL_CHARS = 60;

/** What a person is shown of a request. If it does not fit in a message, `whole` goes with it as a file. */
export function requestText(request: Request, onPrompt: string): { text: string; whole?: string } {
  const { tool, arguments: args, reason, catastrophic, question } = request;

  const fields = Object.entries(isRecord(args) ? args : {}).map(([name, value]) => field(name, value));
  const danger = catastrophic ? ["This could wipe a disk, the root or a home directory."] : [];
  const heading = `${tool} needs approval, for ${visible(onPrompt)}.`;
  // Telegram refuses half of a surrogate pair, and a request that it refuses holds up those behind it.
  const text = (question ?? [heading, ...danger, visible(reason), "", ...fields].join("\n").trim()).toWellFormed();

  if (text.length <= MAX_CHARS) return { text };
  return { text: clip(text, MAX_CHARS, "…\n\nThe file above has all of it."), whole: text };
}

export function buttonsOf({ id, question, choices = [] }: Request): Button[] {
  if (question === undefined) {
    return [{ label: "✅ Approve", data: `approve:${id}` }, { label: "❌ Deny", data: `deny:${id}` }];
  }
  return choices.map((choice, at) => ({ label: choice.slice(0, MAX_LABEL_CHARS).toWellFormed(), data: `${at}:${id}` }));
}

/** The request that a press is about, and what it says of it. */
export function readPress(data: string, open: readonly Request[]): { request: Request; answer: Answer } | undefined {
  const request = open.find((request) => buttonsOf(request).some((button) => button.data === data));
  if (!request) return undefined;

  const [choice] = data.split(":");
  if (request.question !== undefined) return { request, answer: { text: request.choices![Number(choice)]! } };
  return { request, answer: choice === "approve" ? "once" : "deny" };
}

/** Every line of a value is marked, so that none can pass for another field. */
function field(name: string, value: unknown): string {
  const lines = (typeof value === "string" ? value : stringifyJson(value)).split("\n").map(visible);
  return `${visible(name)}:${lines.length === 1 ? ` ${lines[0]}` : lines.map((line) => `\n│ ${line}`).join("")}`;
}
