import assert from "node:assert/strict";
import { createTwoFilesPatch } from "diff";
import * as fc from "fast-check";
import { applyUnifiedHunks } from "../../tools/file/patch/apply_unified_hunks.ts";
import { applyV4aHunks } from "../../tools/file/patch/apply_v4a_hunks.ts";
import { MismatchError } from "../../tools/file/patch/mismatch_error.ts";
import { parseUnifiedDiff } from "../../tools/file/patch/parse_unified_diff.ts";
import { isV4a, parseV4a } from "../../tools/file/patch/parse_v4a.ts";
import { fuzz, fuzzTime, soup, unlessRefused } from "./fuzz.ts";

const SMALL = ["\n", "\r\n", "\r", " ", "\t", "+", "-", "@@", "\\", '"', "a", "é", "\u2028", "->", "/"];
const V4A = [
  ...["*** Begin Patch\n", "*** End Patch", "*** End of File\n", "*** Update File: f\n", "*** Add File:", "***"],
  ...["*** Delete File: f\n", "*** Move File: ", "*** Move to: g\n", "-a\n", "+b\n", " a\n", "@@ a\n", ...SMALL],
];
const UNIFIED = [
  ...["diff --git a/f b/f\n", "diff --git ", "--- a/f\n", "+++ b/f\n", "--- ", "+++ ", "/dev/null", "Index: f\n"],
  ...["@@ -1 +1 @@\n", "@@ -0,0 +1 @@\n", "@@ -1,2 +1,0 @@\n", "@@ -99999999999999999999,0 +1 @@\n", "-a\n", "+b\n"],
  ...["\\ No newline at end of file\n", "rename from f\n", "rename to g\n", "new file mode 100644\n", "Binary files "],
  ...SMALL,
];

const parse = (patch) => isV4a(patch) ? parseV4a(patch) : parseUnifiedDiff(patch, "f");
const apply = (text, { format, hunks }) => (format === "v4a" ? applyV4aHunks : applyUnifiedHunks)(text, hunks);

/** Lines of a file that look like a patch's own. */
const line = soup([...V4A, ...UNIFIED].map((piece) => piece.replace(/[\r\n]/g, "")), 2);
const ending = fc.constantFrom("\n", "\r\n");
const script = fc.array(fc.tuple(fc.constantFrom(" ", " ", "-", "+"), line), { minLength: 1 });
const side = (steps, without, end) => steps.flatMap(([sign, text]) => sign === without ? [] : text + end).join("");

fuzz("a unified diff turns its old text into its new", 300, script, ending, fc.nat(3), fc.nat(3), (
  steps,
  end,
  context,
  unended,
) => {
  const [before, after] = ["+", "-"].map((without, at) => {
    const text = side(steps, without, end);
    return unended & (1 << at) ? text.slice(0, -end.length) : text;
  });
  fc.pre(before !== after);

  const [{ path, edit }, ...others] = parse(createTwoFilesPatch("a/f", "b/f", before, after, "", "", { context }));
  assert.deepEqual([path, apply(before, edit), others], ["f", after, []]);
});

fuzz("a V4A patch turns its old text into its new, in the file's line ends", 300, script, ending, ending, (
  steps,
  fileEnd,
  patchEnd,
) => {
  fc.pre(steps.some(([sign]) => sign !== " ") && steps.some(([sign]) => sign !== "+"));
  const lines = ["*** Begin Patch", "*** Update File: f", "@@", ...steps.map((step) => step.join("")), "*** End Patch"];

  const [{ path, edit }, ...others] = parse(lines.join(patchEnd));
  assert.deepEqual([path, apply(side(steps, "+", fileEnd), edit), others], ["f", side(steps, "-", fileEnd), []]);
});

for (
  const [format, pieces, start] of [["V4A", V4A, "*** Update File: f\n"], ["unified", UNIFIED, "--- a/f\n+++ b/f\n"]]
) {
  const patch = fc.tuple(fc.constantFrom("", start), soup(pieces, 8)).map((parts) => parts.join(""));

  fuzz(`${format}: any text is applied, or is refused in the documented way`, 800, patch, soup(["a\n", "b", "\n"], 4), (
    patch,
    text,
  ) => {
    for (const { path, edit } of unlessRefused(() => parse(patch)) ?? []) {
      assert.equal(typeof path, "string");
      try {
        if (edit) assert.doesNotMatch(apply(text, edit), /undefined/);
      } catch (error) {
        if (!(error instanceof MismatchError)) throw error;
      }
    }
  });
}

const read = (patch) => unlessRefused(() => parse(patch));

fuzzTime("a long unified diff is read in bounded time", 10, UNIFIED, read);
fuzzTime("a long V4A patch is read in bounded time", 10, V4A, read, [
  ["*** Add File:", " ", "\ra"],
  ["*** Update File: f\n*** Move to:", " ", "\ra"],
]);
