import { stringifyJson } from "../../runtime/lib/json.ts";
import { clip } from "../../runtime/lib/text.ts";
import type { Board, Task } from "./board.ts";
import { parentsOf } from "./dependencies.ts";
import { commentsOf } from "./events.ts";
import { runsOf } from "./runs.ts";

const MAX_ENTRIES = 30;
const MAX_ENTRY_CHARS = 4000;

/** All that a worker needs to start on a task, as Markdown for a prompt. */
export function workerContext(board: Board, { id, card }: Task): string {
  const { store } = board;

  const handedOn = parentsOf(store, id).map((parentId) => {
    const parent = board.get(parentId);
    const { summary, result, metadata } = runsOf(store, parentId).at(-1)?.report ?? {};
    const heading = `${parentId} (${parent.status}): ${parent.card.title}`;
    return [heading, summary, result, metadata && stringifyJson(metadata)].filter(Boolean).join("\n");
  });

  const attempts = runsOf(store, id).filter(({ outcome }) => outcome !== null)
    .map(({ outcome, report }) => [outcome, report.summary].filter(Boolean).join(": "));

  return [
    `# Task ${id}: ${card.title}`,
    card.body,
    card.workspace_path && `Workspace (${card.workspace_kind}): ${card.workspace_path}`,
    card.skills.length > 0 && `Skills: ${card.skills.join(", ")}`,
    section("Parents", handedOn),
    section("Attempts", attempts),
    section("Comments", commentsOf(store, id).map(({ author, body }) => `${author}: ${body}`)),
  ].filter(Boolean).join("\n\n");
}

function section(title: string, entries: string[]): string | undefined {
  if (entries.length === 0) return undefined;

  const leftOut = entries.length > MAX_ENTRIES ? ` (the last ${MAX_ENTRIES} of ${entries.length})` : "";
  return [`## ${title}${leftOut}\n`, ...entries.slice(-MAX_ENTRIES).map(listItem)].join("\n");
}

/** Indented, so that one entry's text cannot pass for another entry. */
function listItem(entry: string): string {
  return `- ${clip(entry, MAX_ENTRY_CHARS, " [cut]").replace(/\r\n?|\n/g, "\n  ")}`;
}
