import { ToolError } from "../../../runtime/lib/errors.ts";
import type { Operation, V4aHunk } from "./operation.ts";

const FILE_HEADER = /^\*\*\* *(Update|Add|Delete|Move) File:(.*)$/;
const MOVE_TO = /^\*\*\* *Move to:(.+)$/;
const BEGIN = /^\*\*\* *Begin Patch\s*$/;
const END = /^\*\*\* *End Patch\s*$/;
const END_OF_FILE = /^\*\*\* *End of File\s*$/;
const LINE_NUMBERS = /^-\d+(,\d+)? \+\d+(,\d+)? @@/;

interface Section {
  verb: string;
  path: string;
  body: string[];
}

export function isV4a(text: string): boolean {
  return /(^|\n)\*\*\* *(Begin Patch|(Update|Add|Delete|Move) File:)/.test(text.trimStart());
}

/** Reads a V4A patch, in Hermes' dialect or OpenAI's. */
export function parseV4a(text: string): Operation[] {
  const operations = sectionsOf(text).map(operationOf);
  if (operations.length === 0) throw invalid(`It names no file. Add a line such as "*** Update File: PATH".`);
  return operations;
}

function sectionsOf(text: string): Section[] {
  const sections: Section[] = [];
  let open: Section | undefined;

  for (const line of text.trimStart().split(/\r?\n/)) {
    const [, verb, path = ""] = FILE_HEADER.exec(line) ?? [];

    if (verb) {
      open = { verb, path: path.trim(), body: [] };
      sections.push(open);
    } else if (BEGIN.test(line) || END.test(line)) open = undefined;
    else if (open) open.body.push(line);
    else if (/^(@@|\*\*\*|[-+])/.test(line)) {
      throw invalid(`"${line}" is not under a line such as "*** Update File: PATH".`);
    }
  }

  for (const { body } of sections) {
    while (body.at(-1) === "") body.pop();
  }
  return sections;
}

function operationOf({ verb, path, body }: Section): Operation {
  if (path === "") throw invalid(`"*** ${verb} File:" needs a path after it.`);

  if (verb === "Delete") return { action: "delete", path };
  if (verb === "Add") return { action: "create", path, edit: { format: "v4a", hunks: [addedFile(path, body)] } };

  if (verb === "Move") {
    const [from, to, ...extra] = path.split("->").map((name) => name.trim());
    if (!from || !to || extra.length > 0) throw invalid(`Write a move as "*** Move File: OLD -> NEW".`);
    return { action: "move", path: to, from, edit: editOf(body) };
  }

  const [, movedTo] = MOVE_TO.exec(body[0] ?? "") ?? [];
  if (movedTo) return { action: "move", path: movedTo.trim(), from: path, edit: editOf(body.slice(1)) };

  const edit = editOf(body);
  if (!edit) throw invalid(`The update of ${path} has no line that starts with "+" or "-".`);
  return { action: "update", path, edit };
}

function addedFile(path: string, body: string[]): V4aHunk {
  const content = body.filter((line) => !line.startsWith("\\") && !END_OF_FILE.test(line));

  const stray = content.find((line) => line !== "" && !line.startsWith("+"));
  if (stray !== undefined) {
    throw invalid(`Each line of the new file ${path} must start with "+", but one is "${stray}".`);
  }

  return { hints: [], atEnd: true, lines: content.map((line) => ({ sign: "+", text: `${line.slice(1)}\n` })) };
}

function editOf(body: string[]): Operation["edit"] {
  let hunk: V4aHunk = { hints: [], lines: [], atEnd: false };
  const hunks = [hunk];

  for (const line of body) {
    const sign = line[0];

    if (line.startsWith("@@")) {
      if (hunk.lines.length > 0) {
        hunk = { hints: [], lines: [], atEnd: false };
        hunks.push(hunk);
      }
      const hint = line.slice(2).trim().replace(LINE_NUMBERS, "").replace(/@@$/, "").trim();
      if (hint) hunk.hints.push(hint);
    } else if (END_OF_FILE.test(line)) hunk.atEnd = true;
    else if (line.startsWith("*** ")) throw invalid(`"${line}" is not a V4A instruction that can stand there.`);
    else if (sign === " " || sign === "-" || sign === "+") hunk.lines.push({ sign, text: `${line.slice(1)}\n` });
    else if (sign !== "\\") hunk.lines.push({ sign: " ", text: `${line}\n`, wasEmpty: line === "" });
  }

  const changes = hunks.some(({ lines }) => lines.some(({ sign }) => sign !== " "));
  return changes ? { format: "v4a", hunks } : undefined;
}

function invalid(problem: string): ToolError {
  return new ToolError("invalid_arguments", `The V4A patch cannot be used. ${problem}`);
}
