import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { scratchFolder, testRuntime } from "../../support/runtime.ts";
import { filesIn } from "./workspace_files.ts";

const NAMES = ["f", "b/g", "a/h", "with space", 'é "quoted"', "tab\there"];
const LINES = ["a", "b", "c", "", " ", "-- a/f", "++ b/f", "@@ -1 +1 @@", "diff --git a/f b/f", "\\ No", "é", "a\r"];

const lines = fc.array(fc.constantFrom(...LINES), { maxLength: 25, size: "max" });
const splices = fc.array(fc.tuple(fc.nat(25), fc.nat(2), fc.array(fc.constantFrom(...LINES), { maxLength: 2 })), {
  maxLength: 3,
});
const traits = fc.record({ end: fc.constantFrom("\n", "\n", ""), executable: fc.boolean(), bom: fc.nat(5) });

/** One file's life: its name and traits before and after, where a `null` name means that it does not exist. */
const name = fc.option(fc.constantFrom(...NAMES), { freq: 6 });
const history = fc.record({ from: name, to: name, stays: fc.boolean(), lines, splices, old: traits, new: traits });

function spliced(original, edits) {
  return edits.reduce((edited, [at, count, added]) => edited.toSpliced(at, count, ...added), original);
}

function fileOf(content, { end, executable, bom }) {
  return { text: (bom === 5 ? "\uFEFF" : "") + content.join("\n") + end, executable };
}

function treesOf(histories) {
  const [before, after] = [{}, {}];

  for (const { from, to, stays, ...file } of histories) {
    const target = stays ? from : to;
    if (from) before[from] = fileOf(file.lines, file.old);
    if (target) after[target] = fileOf(spliced(file.lines, file.splices), file.new);
  }
  return [before, after];
}

function lay(folder, tree) {
  for (const { name } of Array.from(Deno.readDirSync(folder))) {
    if (name !== ".git") Deno.removeSync(join(folder, name), { recursive: true });
  }

  for (const [name, { text, executable }] of Object.entries(tree)) {
    Deno.mkdirSync(dirname(join(folder, name)), { recursive: true });
    Deno.writeTextFileSync(join(folder, name), text, { mode: executable ? 0o755 : 0o644 });
  }
}

function treeIn(folder) {
  const isExecutable = (name) => (Deno.statSync(join(folder, name)).mode & 0o100) !== 0;
  const files = Object.entries(filesIn(folder));
  return Object.fromEntries(files.map(([name, text]) => [name, { text, executable: isExecutable(name) }]));
}

async function gitRepository() {
  const folder = await scratchFolder();
  const env = { PATH: Deno.env.get("PATH"), GIT_CONFIG_NOSYSTEM: "1" };

  function git(...args) {
    const { success, stdout } = new Deno.Command("git", { args, cwd: folder.path, env, clearEnv: true }).outputSync();
    return success ? new TextDecoder().decode(stdout) : undefined;
  }
  git("init");

  function stage(tree) {
    lay(folder.path, tree);
    git("add", "--all");
  }

  return {
    ...folder,

    diff(before, after, flags) {
      stage(before);
      const old = git("write-tree").trim();
      stage(after);
      return git("diff", "--cached", ...flags, old);
    },

    /** The tree that the patch leaves, or nothing if git refuses it. */
    apply(tree, patch) {
      lay(folder.path, tree);
      Deno.writeTextFileSync(`${folder.path}/.git/patch`, patch);
      return git("apply", ".git/patch") === undefined ? undefined : treeIn(folder.path);
    },
  };
}

Deno.test("patch applies whatever git diff writes, and git applies the diff that patch reports", async () => {
  await using t = await testRuntime();
  await using repository = await gitRepository();
  const flags = fc.subarray(["--no-prefix", "--find-copies-harder", "-U1"]);

  const property = fc.asyncProperty(fc.array(history, { minLength: 1, maxLength: 4 }), flags, async (files, chosen) => {
    const [before, after] = treesOf(files);
    const patch = repository.diff(before, after, ["-M", ...chosen]);
    fc.pre(patch !== "");

    lay(t.workspace, before);
    const { diff } = await t.call("patch", { patch });
    assert.deepEqual(treeIn(t.workspace), after);
    assert.deepEqual(repository.apply(before, diff), after);
  });
  await fc.assert(property, { seed: 2, numRuns: 60 });
});

Deno.test("in a file that has moved on, patch puts hunks where git apply does", async () => {
  await using t = await testRuntime();
  await using repository = await gitRepository();
  const treeOf = (content) => ({ "f": fileOf(content, { end: "\n", executable: false }) });

  const property = fc.asyncProperty(lines, splices, splices, fc.boolean(), async (original, edits, drift, repeats) => {
    const patch = repository.diff(treeOf(original), treeOf(spliced(original, edits)), ["-U1"]);
    const drifted = treeOf(spliced(repeats ? [...original, ...original] : original, drift));
    const expected = repository.apply(drifted, patch);
    fc.pre(expected !== undefined);

    lay(t.workspace, drifted);
    await t.call("patch", { patch });
    assert.deepEqual(treeIn(t.workspace), expected);
  });
  await fc.assert(property, { seed: 2, numRuns: 40 });
});
