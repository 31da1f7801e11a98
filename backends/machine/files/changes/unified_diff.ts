import { formatPatch, type StructuredPatch, structuredPatch } from "diff";
import { exactUtf8 } from "../../../../runtime/lib/encoding.ts";
import { isLink, isSpecial } from "../posix/posix.ts";
import type { ChangedFile, Version } from "./contents.ts";

/** Comparing very different texts takes quadratic time, on the host's only thread. */
const MAX_DIFF_MS = 2000;

/** The changes as `git diff` would show them. A file whose content cannot be shown has a line that says why. */
export function unifiedDiff(files: readonly ChangedFile[]): string {
  const deadline = performance.now() + MAX_DIFF_MS;
  // Git knows no pipes, sockets or devices, and would reject the whole diff.
  const known = files.map((file) => ({ ...file, before: unlessSpecial(file.before), after: unlessSpecial(file.after) }))
    .filter(({ before, after }) => before || after);

  // Git shows a file that became a link, or the reverse, as a deletion and a creation.
  const parts = known.flatMap((file) =>
    file.before && file.after && isLink(file.before) !== isLink(file.after)
      ? [{ ...file, after: undefined }, { ...file, before: undefined }]
      : [file]
  );
  return parts.map((file) => diffOf(file, deadline - performance.now())).join("");
}

function unlessSpecial(version: Version | undefined): Version | undefined {
  return isSpecial(version) ? undefined : version;
}

function diffOf({ path, before, after }: ChangedFile, timeout: number): string {
  const [oldMode, newMode] = [before, after].map(gitMode);
  const header: StructuredPatch = {
    isGit: true,
    isCreate: !before,
    isDelete: !after,
    oldFileName: before ? `a/${path}` : "/dev/null",
    newFileName: after ? `b/${path}` : "/dev/null",
    oldHeader: undefined,
    newHeader: undefined,
    ...oldMode !== newMode && { oldMode, newMode },
    hunks: [],
  };

  const missing = before?.missing ?? after?.missing;
  if (missing) {
    // Without the line after the header, `git apply` would make a new file empty instead of failing.
    const note = `[The content of ${path} is not shown: ${missing}.]`;
    return `${formatPatch(header)}Files a/${path} and b/${path} differ\n${note}\n`;
  }
  if (before?.bytes === after?.bytes) return formatPatch(header);

  const [old, now] = [before, after].map(textOf);
  if (old === undefined || now === undefined) {
    return `${formatPatch(header)}Binary files a/${path} and b/${path} differ\n`;
  }

  const compared = timeout > 0
    ? structuredPatch("", "", old, now, undefined, undefined, { context: 3, timeout })
    : undefined;
  return formatPatch({ ...header, hunks: compared?.hunks ?? [replacementOf(old, now)] });
}

/** One hunk that replaces every line, which takes no comparing. */
function replacementOf(old: string, now: string): StructuredPatch["hunks"][number] {
  const [removed = [], added = []] = [old, now].map((text) => text.match(/[^\n]*\n|[^\n]+/g) ?? []);
  const marked = (lines: string[], mark: string) =>
    lines.flatMap((line) =>
      line.endsWith("\n") ? mark + line.slice(0, -1) : [mark + line, "\\ No newline at end of file"]
    );

  const lines = [...marked(removed, "-"), ...marked(added, "+")];
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines };
}

/** Git knows only whether a file is executable. Any other mode is shown too, as changing it is a change. */
function gitMode(version: Version | undefined): string | undefined {
  return version && (isLink(version) ? "120000" : version.mode.toString(8));
}

/** Returns `undefined` if it is not UTF-8 text. */
function textOf(version: Version | undefined): string | undefined {
  const bytes = Uint8Array.fromBase64(version?.bytes ?? "");
  return bytes.includes(0) ? undefined : exactUtf8(bytes);
}
