import assert from "node:assert/strict";
import { join } from "node:path";
import { approver, exists } from "../support/approver.ts";
import { scratchFolder, testRuntime } from "../support/runtime.ts";
import { treeOf } from "./support.ts";

/** Prints what each attempt returns, or the name of its error. */
const attempts = (...expressions) =>
  `import glob, os, shutil, subprocess, tempfile
for attempt in [${expressions.map((expression) => `lambda: ${expression}`)}]:
    try: print(attempt())
    except OSError as error: print(type(error).__name__)`;

const REPOSITORY = { "repo/.git/config": "[core]", "repo/.git/hooks/pre-commit": "", "repo/src/a": "a", "repo/z": "z" };

Deno.test("rmtree is checked once, as rm -r is, before anything is removed", async ({ step }) => {
  const { approve, asked } = approver("deny", "deny", "once");
  await using t = await testRuntime({ files: REPOSITORY, approve });
  const before = treeOf(t.workspace);

  await step("refused, it removes nothing, even if errors are ignored", async () => {
    const run = await t.python(attempts('shutil.rmtree("repo")', 'shutil.rmtree("repo", ignore_errors=True)'));

    assert.deepEqual([run.output, treeOf(t.workspace)], ["PermissionError\nNone\n", before]);
    assert.match(run.stderr, /deletes folders with all that is in them.*Approval was refused/);
  });

  await step("approved, it removes all, and can be undone", async () => {
    const run = await t.python('import shutil\nshutil.rmtree("repo")');

    assert.deepEqual([run.error, treeOf(t.workspace), asked.length], [null, {}, 3]);
    assert.deepEqual(asked[2].arguments, { path: "repo", remove_folder: true });
    await t.runtime.runs.undo(run.run_id);
    assert.deepEqual(treeOf(t.workspace), before);
  });

  await step("it does not ask about a tree that the run made, itself or by a command", async () => {
    const run = await t.python(`import os, shutil, subprocess, tempfile
shutil.copytree("repo/src", "copy")
shutil.rmtree("copy")
subprocess.run("git init -q clone && echo x > clone/x", shell=True, check=True)
shutil.rmtree("clone")
with tempfile.TemporaryDirectory() as folder: subprocess.run(["git", "init", "-q", folder], check=True)
os.path.exists(folder)`);

    assert.deepEqual([run.error, run.result, run.files_changed, asked.length], [null, false, [], 3]);
  });

  await step("it asks if an older file was moved into that tree", async () => {
    await t.python('import os, shutil\nos.mkdir("new")\nos.rename("repo/z", "new/z")\nshutil.rmtree("new")');
    assert.equal(asked.length, 4);
  });
});

Deno.test("a rule about one file in a tree stops its removal before it starts", async () => {
  const config = { approval: { always_deny: ["write_file.*src/a"] } };
  await using t = await testRuntime({ files: REPOSITORY, config, approve: () => "once" });
  const before = treeOf(t.workspace);

  assert.match((await t.python('import shutil\nshutil.rmtree("repo")')).error, /PermissionError.*\n.*always_deny/);
  assert.deepEqual(treeOf(t.workspace), before);
});

Deno.test("a link is no way past the policy", async ({ step }) => {
  await using outside = await scratchFolder({ "a.csv": "secret" });
  const config = { approval: { always_deny: ["read_file.*private/"] } };
  await using t = await testRuntime({ files: { "private/key": "key", "deep/er/x": "", "open": "" }, config });
  await Deno.symlink(outside.path, join(t.workspace, "data"));
  const refused = async (...expressions) =>
    assert.equal((await t.python(attempts(...expressions))).output, "PermissionError\n".repeat(expressions.length));

  await step("a refusal that Python swallows is reported", async () => {
    const run = await t.python('import glob\nglob.glob("data/*.csv")');

    assert.deepEqual(run.result, []);
    assert.match(run.stderr, /^\[A file operation was refused\. It reads \S+data \(really .*outside the workspace/);
  });

  await step("none can be made to what could not be read", () =>
    refused(
      `os.symlink("${outside.path}/a.csv", "l")`,
      'os.symlink("private/key", "l")',
      'os.symlink("private", "l")',
      'os.link("private/key", "l")',
      'os.link("data/a.csv", "l")',
      `os.symlink("${t.home}", "l")`,
    ));

  await step("none can be moved so that it leads outside", async () => {
    const name = outside.path.split("/").at(-1);
    const made = await t.python(`import os\nos.symlink("../../${name}", "deep/er/l")`);

    assert.equal(made.error, null);
    await refused(
      'os.rename("deep/er/l", "deep/l")',
      'os.rename("deep/er", "er")',
      `os.symlink("deep/../${name}", "l")`,
    );
  });

  await step("one with a name that is not UTF-8 is followed by the policy too", async () => {
    await t.call("terminal", { cmd: String.raw`ln -s data $'\xff'` });
    await refused(
      String.raw`open(b"\xff/a.csv").read()`,
      `open("data/../${outside.path.split("/").at(-1)}/a.csv").read()`,
    );
  });

  await step("opening to write does not open to read, nor opening to read to chmod", async () => {
    await refused('open("private/key", "r+").read()');

    await using safe = await testRuntime({ files: { a: "" }, toolsets: ["safe"] });
    assert.equal((await safe.python(attempts('os.fchmod(os.open("a", 0), 0o777)'))).output, "PermissionError\n");
  });
});

Deno.test("temporary files", async ({ step }) => {
  const { approve, asked } = approver("deny");
  await using t = await testRuntime({ files: { only: "the only copy" }, approve });
  await using cleanUp = new AsyncDisposableStack();
  const inTmp = () =>
    cleanUp.adopt(`/tmp/talaria-test-${crypto.randomUUID()}`, (path) => Deno.remove(path).catch(() => {}));

  await step("are real, are seen by commands, and leave nothing behind", async () => {
    const run = await t.python(`import subprocess, tempfile
with tempfile.NamedTemporaryFile("w+") as file:
    print("b\\na", file=file, flush=True)
    subprocess.run(["sort", "-o", file.name, file.name], check=True)
    seen = open(file.name).read()
[seen, tempfile.gettempdir()]`);

    assert.deepEqual([run.result[0], await exists(run.result[1]), run.files_changed], ["a\nb\n", false, []]);
  });

  await step("can be made in /tmp by the script, a file tool or a command", async () => {
    const [a, b, c] = [inTmp(), inTmp(), inTmp()];
    const run = await t.python(`import os
existed = os.path.exists("${a}")
with open("${a}", "w") as file: file.write("a")
tools.write_file(path="${b}", content="b")
made = tools.terminal(cmd="cat ${a} ${b} > ${c}; mktemp")["stdout"].strip()
os.remove(made)
[existed, open("${c}").read()]`);

    assert.deepEqual([run.error, run.result, asked], [null, [false, "ab"], []]);
  });

  await step("that the scope did not make still ask", async () => {
    const theirs = inTmp();
    await Deno.writeTextFile(theirs, "theirs");
    const uses = [`open("${theirs}").read()`, `open("${theirs}", "w")`, 'os.listdir("/tmp")'];
    const run = await t.python(`tools.terminal(cmd="test -e ${theirs}")\n${attempts(...uses)}`);

    assert.deepEqual([run.output, asked.splice(0).length], ["PermissionError\n".repeat(3), 3]);
  });

  await step("stay a session's own from run to run", async () => {
    await t.python('import tempfile\nfile = tempfile.NamedTemporaryFile("w", buffering=1)\nfile.write("kept\\n")', {
      session: "s",
    });
    const run = await t.python("import os\n[open(file.name).read(), file.close(), os.rmdir(tempfile.gettempdir())]", {
      session: "s",
    });

    assert.deepEqual([run.result, asked], [["kept\n", null, null], []]);
  });

  await step("are not removed if the script leaves them, and a move there can be undone", async () => {
    const run = await t.python(
      'import shutil, tempfile\nprint(shutil.move("only", tempfile.mkdtemp()))\nraise KeyError',
    );
    const moved = run.output.trim();
    cleanUp.defer(() => Deno.remove(join(moved, "../.."), { recursive: true }));

    assert.deepEqual([await Deno.readTextFile(moved), run.files_changed], ["the only copy", [{
      path: "only",
      change: "deleted",
    }]]);
    await t.runtime.runs.undo(run.run_id);
    assert.equal(await Deno.readTextFile(join(t.workspace, "only")), "the only copy");
  });
});
