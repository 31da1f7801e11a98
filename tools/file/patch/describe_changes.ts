import { formatPatch, type StructuredPatch, structuredPatch } from "diff";
import { detectEncoding, type NamedEncoding } from "../../../runtime/lib/encoding.ts";
import { unlessThrown } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { strictDecoder } from "../encoding.ts";
import { hasTooManyLines } from "../lines.ts";
import type { Change, Version } from "./plan.ts";

const MAX_DIFF_CHARACTERS = MIB;

/** Comparing very different texts takes quadratic time, on the host's only thread. */
const MAX_DIFF_MS = 1000;

/** The changes as `git diff` would show them. A file whose diff is too large has a notice in its place. */
export async function describeChanges(changes: readonly Change[], named: NamedEncoding | undefined): Promise<string> {
  const deleted = new Set(changes.filter(({ after }) => !after));
  const renames = new Map<Change, Change>();
  for (const change of changes) {
    if (!change.before && change.movedFrom && deleted.delete(change.movedFrom)) renames.set(change, change.movedFrom);
  }

  let diff = "";
  let timeLeft = MAX_DIFF_MS;

  for (const change of changes.filter((change) => change.after || deleted.has(change))) {
    const source = renames.get(change) ?? change;
    const texts = await Promise.all([textOf(source.before, named), textOf(change.after, named)]);

    const started = performance.now();
    const shown = describe(headerOf(source, change), texts, timeLeft);
    timeLeft -= performance.now() - started;

    const fits = shown !== undefined && diff.length + shown.length <= MAX_DIFF_CHARACTERS;
    diff += fits ? shown : `[the diff of ${change.name} is too large to show]\n`;
  }
  return diff;
}

function describe(
  header: StructuredPatch,
  [before, after]: (string | undefined)[],
  timeout: number,
): string | undefined {
  if (before === undefined || after === undefined) return formatPatch({ ...header, isBinary: !header.isRename });
  if (before === after) return formatPatch(header);
  if (timeout <= 0 || hasTooManyLines(before) || hasTooManyLines(after)) return undefined;

  const compared = structuredPatch("", "", before, after, undefined, undefined, { context: 3, timeout });
  return compared && formatPatch({ ...header, hunks: compared.hunks });
}

function headerOf({ name: oldName, before }: Change, { name, after }: Change): StructuredPatch {
  const [oldMode, newMode] = [gitMode(before), gitMode(after)];

  return {
    isGit: true,
    isCreate: !before,
    isDelete: !after,
    isRename: oldName !== name,
    oldFileName: before ? `a/${oldName}` : "/dev/null",
    newFileName: after ? `b/${name}` : "/dev/null",
    oldHeader: undefined,
    newHeader: undefined,
    ...oldMode !== newMode && { oldMode, newMode },
    hunks: [],
  };
}

function gitMode(version: Version | undefined): string | undefined {
  if (!version) return undefined;
  return (version.mode ?? 0) & 0o100 ? "100755" : "100644";
}

/** Returns `undefined` if the file is not readable text. It can still be moved or deleted. */
async function textOf(version: Version | undefined, named: NamedEncoding | undefined): Promise<string | undefined> {
  if (!version) return "";

  const encoding = detectEncoding(version.bytes, named);
  if (!encoding) return undefined;

  const decode = await strictDecoder(encoding.charset);
  return unlessThrown(() => decode(version.bytes, true));
}
