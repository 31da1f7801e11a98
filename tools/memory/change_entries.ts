import { withUnixLineEnds } from "../../runtime/config/read_text.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { clip } from "../../runtime/lib/text.ts";
import type { MemoryRequest } from "./mod.ts";

const MAX_PREVIEWS = 5;
const PREVIEW_LENGTH = 80;

export interface Change {
  /** The very list that was given, if there is nothing to do. */
  entries: string[];
  message: string;
}

/** What an `add`, a `replace` or a `remove` makes of the entries. */
export function changeEntries(entries: string[], request: MemoryRequest): Change {
  if (request.action === "remove") {
    const old = findEntry(entries, required(request, "old_text"));
    return { entries: entries.toSpliced(entries.indexOf(old), 1), message: "Entry removed." };
  }

  const content = required(request, "content");
  if (content.includes("\0")) {
    throw new ToolError("invalid_arguments", "content has a NUL character, which a text file cannot hold. Remove it.");
  }

  if (request.action === "add") {
    if (entries.includes(content)) return { entries, message: "Entry already exists (no duplicate added)." };
    return { entries: [...entries, content], message: "Entry added." };
  }

  const at = entries.indexOf(findEntry(entries, required(request, "old_text")));
  const others = entries.toSpliced(at, 1);
  return { entries: others.includes(content) ? others : entries.with(at, content), message: "Entry replaced." };
}

/** The argument as it would be read back from the file. */
function required(request: MemoryRequest, name: "content" | "old_text"): string {
  const text = withUnixLineEnds(request[name] ?? "").trim().toWellFormed();
  if (text === "") throw new ToolError("invalid_arguments", `${request.action} needs ${name}, and it cannot be blank.`);
  return text;
}

function findEntry(entries: string[], oldText: string): string {
  // Otherwise an entry that is part of another could never be named.
  if (entries.includes(oldText)) return oldText;

  const wanted = oldText.normalize();
  const matches = [...new Set(entries.filter((entry) => entry.normalize().includes(wanted)))];

  const [match] = matches;
  if (match === undefined) {
    throw new ToolError("not_found", `No entry contains ${preview(oldText)}. Use the read action to see the entries.`);
  }
  if (matches.length > 1) {
    const shown = matches.slice(0, MAX_PREVIEWS).map(preview).join(", ");
    const problem = `${matches.length} entries contain ${preview(oldText)}: ${shown}.`;
    throw new ToolError("invalid_arguments", `${problem} Give old_text that only one of them contains.`);
  }
  return match;
}

function preview(text: string): string {
  return JSON.stringify(clip(text, PREVIEW_LENGTH));
}
