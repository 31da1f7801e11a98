import assert from "node:assert/strict";
import { join } from "node:path";
import { refill } from "../differential/refill.ts";
import { testCli } from "../support/cli.ts";
import { scratchFolder, testRuntime } from "../support/runtime.ts";
import { testServer } from "../support/server.ts";
import { simpleTool } from "../support/tools.ts";
import { HAS_PYTHON, native, stoppedAt, treeOf } from "./support.ts";

const FILES = {
  "a.txt": "one\ntwo\n",
  "b.txt": "bee\n",
  "run.sh": "true\n",
  "old/gone.txt": "gone\n",
  "same.txt": "same\n",
};

const EDIT = `import os
with open("a.txt", "a") as file: file.write("three\\n")
tools.patch(path="b.txt", old_string="bee", new_string="bumblebee")
tools.write_file(path="new/deep/c.txt", content="sea")
tools.write_file(path="same.txt", content="same\\n")
os.chmod("run.sh", 0o755)
os.remove("old/gone.txt")
os.rmdir("old")
os.symlink("a.txt", "link")`;

const CHANGES = [
  { path: "a.txt", change: "modified" },
  { path: "b.txt", change: "modified" },
  { path: "link", change: "created" },
  { path: "new/deep/c.txt", change: "created" },
  { path: "old/gone.txt", change: "deleted" },
  { path: "run.sh", change: "modified" },
];

Deno.test("a run's changes", async ({ step }) => {
  Deno.umask(0o022);
  let whileCalled;
  const tools = [simpleTool("meanwhile", () => whileCalled())];
  const config = { journal: { max_undo_mb: 8 } };
  await using t = await testRuntime({ tools, config, homeFiles: { ".env": "MY_TOKEN=very-secret-value" } });

  const { runs } = t.runtime;
  const write = (name, content) => Deno.writeFile(join(t.workspace, name), new TextEncoder().encode(content));
  const text = (name) => Deno.readTextFile(join(t.workspace, name));
  const start = async (files = FILES) => (await refill(t.workspace, files), treeOf(t.workspace));

  await step("are listed, shown as a diff that git applies, and undone", async () => {
    const before = await start();
    const { run_id, files_changed } = await t.python(EDIT);
    const after = treeOf(t.workspace);
    assert.deepEqual([files_changed, runs.get(run_id).files_changed], [CHANGES, CHANGES]);

    assert.deepEqual(await runs.undo(run_id), { run_id, restored: CHANGES, not_restored: [] });
    assert.deepEqual(treeOf(t.workspace), before);
    assert.deepEqual((await runs.undo(run_id)).restored, []);

    const { diff, undone } = await runs.diff(run_id);
    assert.equal((await t.call("terminal", { cmd: "git apply", stdin: diff })).stderr, "");
    assert.deepEqual([undone, treeOf(t.workspace)], [true, after]);
  });

  await step(
    "are undone whole where a folder became a link, a file has two names, or a name is like SQLite's",
    async () => {
      const scripts = [
        'os.rename("d", "e"); os.symlink("e", "d")',
        'os.rename("d", "e"); os.rename("v", "d"); os.rename("d", "v"); os.symlink("v", "d")',
        'open("a", "w").write("new"); open("twin", "a").write("er")',
        'os.remove("notes-shm")',
        'open("b", "a").write("more")',
      ];
      for (const [code, atomic] of scripts.flatMap((code) => [[code, false], [code, true]])) {
        await start({ "a": "old", "d/x": "x", "v/x": "other", "notes-shm": "notes", "b": "b", "b-journal": "diary" });
        await Deno.link(join(t.workspace, "a"), join(t.workspace, "twin"));
        const before = treeOf(t.workspace);

        const run = await t.python(`import os\n${code}${atomic ? "\nos.system('true'); 1 / 0" : ""}`, { atomic });
        if (!atomic) assert.deepEqual((await runs.undo(run.run_id)).not_restored, [], code);
        assert.deepEqual(treeOf(t.workspace), before, code);
      }
    },
  );

  await step("are undone under a hard link that the run never used, and that link is joined again", async () => {
    const scripts = [
      'open("a", "w").write("new"); os.remove("a")',
      'open("a", "a").write("er"); os.chmod("a", 0o600); os.rename("b", "a")',
      'os.remove("a")',
      'tools.write_file(path="a", content="new")',
    ];
    for (const code of scripts) {
      await start({ "a": "old", "b": "b", "d/x": "x" });
      await Deno.link(join(t.workspace, "a"), join(t.workspace, "d/twin"));
      const before = treeOf(t.workspace);

      assert.deepEqual((await runs.undo((await t.python(`import os\n${code}`)).run_id)).not_restored, [], code);
      assert.deepEqual([treeOf(t.workspace), (await Deno.stat(join(t.workspace, "a"))).nlink], [before, 2], code);
    }

    await using outside = await scratchFolder();
    await Deno.rename(join(t.workspace, "d/twin"), join(outside.path, "twin"));
    const { not_restored } = await runs.undo((await t.python(`import os\n${scripts[0]}`)).run_id);
    const reason = "it is back, but a hard link to it that is not in the workspace keeps the change";
    assert.deepEqual([not_restored, await text("a")], [[{ path: "a", reason }], "old"]);
  });

  await step("keep a named pipe that was moved, used or given another mode", async () => {
    await start();
    await t.call("terminal", { cmd: "mkfifo old/pipe" });
    const state = () => Deno.lstat(join(t.workspace, "old/pipe")).then(({ ino, mode }) => [ino, mode]);
    const before = await state();

    const { run_id } = await t.python('import os\nos.rename("old", "new"); os.chmod("new/pipe", 0o600)');
    assert.doesNotMatch((await runs.diff(run_id)).diff, /pipe/);
    assert.deepEqual([(await runs.undo(run_id)).not_restored, await state()], [[], before]);

    for (const cmd of ["echo x 1<> old/pipe", "chmod 600 old/pipe"]) {
      const { error } = await t.python(`import os\nos.system("${cmd}"); 1 / 0`, { atomic: true });
      assert.deepEqual([error.trimEnd().endsWith("were undone."), await state()], [true, before], error);
    }
    await Deno.remove(join(t.workspace, "old/pipe"));
  });

  if (HAS_PYTHON && Deno.build.os === "linux") {
    await step(
      "keep extended attributes and access lists, when a file is replaced and when it is put back",
      async () => {
        await start();
        // User 12 may write a.txt and its group may not, though the mode reads 660. New files in old/ would let user 12 in.
        await native(
          `import os, struct
entries = [(1, 6, -1), (2, 6, 12), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
os.setxattr("a.txt", "system.posix_acl_access", acl); os.setxattr("old", "system.posix_acl_default", acl)
os.setxattr("a.txt", "user.tag", b"\\0\\xff"); os.setxattr("b.txt", "user.empty", b"")`,
          t.workspace,
        );
        const attributes = () =>
          native(
            `import os
for path in "a.txt", "b.txt", "old", "old/gone.txt":
    print(os.stat(path).st_mode, [(name, os.getxattr(path, name)) for name in sorted(os.listxattr(path))])`,
            t.workspace,
          );
        const before = await attributes();

        const replaced = await t.python(`for path in "a.txt", "old/gone.txt": tools.write_file(path=path, content="new")
tools.patch(path="b.txt", old_string="bee", new_string="wasp")`);
        assert.deepEqual([replaced.error, await attributes()], [null, before]);

        const removed = await t.python(`import os
for path in "a.txt", "b.txt", "old/gone.txt": os.remove(path)
os.rmdir("old")`);
        await runs.undo(removed.run_id);
        assert.deepEqual([removed.error, await attributes()], [null, before]);
      },
    );
  }

  await step("give a diff that git refuses if a file's content is left out", async () => {
    await start();
    const { diff } = await runs.diff((await t.python('open("huge", "w").truncate(5_000_000)')).run_id);
    assert.match(diff, /\[The content of huge is not shown: it is too large to show\.\]/);

    await Deno.remove(join(t.workspace, "huge"));
    assert.equal((await t.call("terminal", { cmd: "git apply", stdin: diff })).exit_code, 1);
  });

  await step("never cost the only copy of an older file that a command moved to a new path", async () => {
    await start({ "data/f": "precious" });
    const run = await t.python('import os\nopen("out", "w").close(); os.system("mv data/f out")');
    await assert.rejects(runs.undo(run.run_id), /out: another program .* moved it there/);
    assert.equal(await text("out"), "precious");

    await start({ "data/f": "precious" });
    const reused = await t.python(`import os, shutil
os.mkdir("out"); shutil.rmtree("out")
os.system("mv data out"); open("out/f", "a").write(" and more")`);
    await runs.undo(reused.run_id);
    assert.equal(await text("out/f"), "precious");

    await using outside = await scratchFolder({ "g": "precious" });
    await using asking = await testRuntime({ approve: () => "once" });
    const failed = await asking.python(`import os\nos.system("mv ${outside.path}/g .; touch h"); 1 / 0`, {
      atomic: true,
    });
    assert.match(failed.error, /undone, except for: g/);
    assert.deepEqual(treeOf(asking.workspace), { g: "644 precious" });
  });

  await step("show a file that became a link as git does", async () => {
    const before = await start();
    const { run_id } = await t.python('import os\nos.remove("a.txt"); os.symlink("b.txt", "a.txt")');

    const { diff } = await runs.diff(run_id);
    assert.equal((await t.call("terminal", { cmd: "git apply -R", stdin: diff })).exit_code, 0);
    assert.deepEqual(treeOf(t.workspace), before);
  });

  await step("are tracked for JavaScript, and for a write that needed approval", async () => {
    await using outside = await scratchFolder({ "x": "old" });
    await using asking = await testRuntime({ files: FILES, approve: () => "once" });
    const run = await asking.js(`await tools.write_file({ path: "${outside.path}/x", content: "new" });
await tools.patch({ patch: "*** Begin Patch\\n*** Delete File: b.txt\\n*** End Patch" })`);

    assert.deepEqual(run.files_changed, [{ path: `${outside.path}/x`, change: "modified" }, {
      path: "b.txt",
      change: "deleted",
    }]);
    await asking.runtime.runs.undo(run.run_id);
    assert.deepEqual([treeOf(outside.path), treeOf(asking.workspace)["b.txt"]], [{ x: "644 old" }, "644 bee\n"]);
  });

  await step("are not undone over a later change, unless by force", async () => {
    const before = await start();
    const { run_id } = await t.python(EDIT);
    await write("b.txt", "bumbleBEE\n");
    const later = treeOf(t.workspace);

    await assert.rejects(runs.undo(run_id), /Nothing was undone.*\n {2}b\.txt: it has changed since the run/);
    assert.deepEqual(treeOf(t.workspace), later);
    assert.match((await runs.diff(run_id)).diff, /^\+bumblebee$/m);

    await runs.undo(run_id, { force: true });
    assert.deepEqual(treeOf(t.workspace), before);
  });

  await step("of several runs are undone from the last to the first", async () => {
    const before = await start({ "data.bin": new Uint8Array(400_000) });
    const code = (byte) => `with open("data.bin", "r+b") as file: file.write(b"${byte}" * 5000)`;
    const [first, second] = [await t.python(code("1")), await t.python(code("2"))];

    await assert.rejects(runs.undo(first.run_id), /data\.bin/);
    for (const { run_id } of [second, first]) await runs.undo(run_id);
    assert.deepEqual(treeOf(t.workspace), before);
  });

  await step("include what its own command did to the same file, but not what another program did", async () => {
    const before = await start();
    const own = await t.python('open("a.txt", "w").write("1")\ntools.terminal(cmd="sed -i s/1/22/ a.txt")');
    await runs.undo(own.run_id);
    assert.deepEqual(treeOf(t.workspace), before);

    whileCalled = () => write("a.txt", "another program's");
    const shared = await t.python('open("a.txt", "w").write("1")\ntools.meanwhile()');
    await assert.rejects(runs.undo(shared.run_id), /a\.txt: another program changed it during the run/);
  });

  await step("name a file that was too large to keep, and spare what may be its only copy", async () => {
    await start({ ...FILES, "large": new Uint8Array(3_000_000), "moved": new Uint8Array(3_000_000).fill(1) });
    const { run_id } = await t.python(`import os, shutil
shutil.copy("large", "copy")
os.remove("large")
os.rename("moved", "old/moved")
open("a.txt", "w").close()`);
    const { restored, not_restored } = await runs.undo(run_id);

    assert.deepEqual(restored.map(({ path }) => path), ["a.txt", "moved", "old/moved"]);
    assert.deepEqual(not_restored, [
      { path: "large", reason: "it was too large to keep (one file may take 2 MB, a quarter of journal.max_undo_mb)" },
      { path: "copy", reason: "it may be the only copy of a file that could not be restored" },
    ]);
    assert.deepEqual([await text("a.txt"), (await text("moved")).length], ["one\ntwo\n", 3_000_000]);
  });

  await step("are not restored through a link that has taken a folder's place", async () => {
    await using outside = await scratchFolder();
    await start();
    const { run_id } = await t.python('import os\nos.remove("old/gone.txt")');
    await Deno.remove(join(t.workspace, "old"));
    await Deno.symlink(outside.path, join(t.workspace, "old"));

    assert.equal((await runs.undo(run_id, { force: true })).not_restored.length, 1);
    assert.deepEqual(treeOf(outside.path), {});
  });

  await step("are masked in a diff, and a run that was undone does not resume", async () => {
    await start({ "conf": "token: very-secret-value\n" });
    const { run_id } = await t.python(
      'open("conf", "a").write("more\\n")\nprint("wrote")\nwhile True: pass',
      stoppedAt("wrote"),
    );

    assert.match((await runs.diff(run_id)).diff, / token: \[secret MY_TOKEN\]\n\+more\n/);
    await runs.undo(run_id);
    await assert.rejects(runs.resume(run_id), /changes to files have been undone/);
  });
});

Deno.test("the command line shows and undoes a run's changes", async () => {
  Deno.umask(0o022);
  await using cli = await testCli({ files: FILES });
  const before = treeOf(cli.workspace);
  const code =
    `with open("a.txt", "w") as file:\n    for n in range(50): print(n, file=file, flush=True)\nopen("b.txt").read()`;
  const { run_id } = JSON.parse((await cli.run(["run", "-", "--json"], code)).stdout);

  assert.match(
    (await cli.run(["runs", "show", run_id])).stdout,
    /\n\nFiles\n {2}modified {2}a\.txt\n {2}used {6}b\.txt\n\nResult/,
  );
  assert.match((await cli.run(["runs", "diff", run_id])).stdout, /^diff --git a\/a\.txt b\/a\.txt\n[^]*\n-two\n\+0\n/);

  await Deno.writeTextFile(join(cli.workspace, "a.txt"), "later");
  const refused = await cli.run(["runs", "undo", run_id]);
  assert.deepEqual([refused.code, /a\.txt: it has changed/.test(refused.stderr)], [1, true]);

  assert.deepEqual(await cli.run(["runs", "undo", run_id, "--force"]), {
    code: 0,
    stdout: "restored a.txt\n",
    stderr: "",
  });
  assert.deepEqual(treeOf(cli.workspace), before);
});

Deno.test("the HTTP API shows and undoes a run's changes, for its owner alone", async () => {
  Deno.umask(0o022);
  const config = { server: { tokens: { other: { token: "another-token-of-the-tests", toolsets: ["file"] } } } };
  await using s = await testServer({ files: FILES, config });
  const before = treeOf(s.workspace);
  const { run_id, files_changed } = await s.python(EDIT);
  const asOther = { authorization: "Bearer another-token-of-the-tests" };

  assert.deepEqual([files_changed, (await s.get(`/v1/runs/${run_id}/diff`)).body.files_changed], [CHANGES, CHANGES]);
  assert.equal((await s.get(`/v1/runs/${run_id}/diff`, asOther)).status, 404);
  assert.equal((await s.post(`/v1/runs/${run_id}/undo`, {}, asOther)).status, 404);

  await Deno.writeTextFile(join(s.workspace, "a.txt"), "later");
  assert.equal((await s.request(`/v1/runs/${run_id}/undo`, { method: "POST" })).status, 409);
  assert.deepEqual((await s.post(`/v1/runs/${run_id}/undo`, { force: true })).body.restored, CHANGES);
  assert.deepEqual(treeOf(s.workspace), before);
});
