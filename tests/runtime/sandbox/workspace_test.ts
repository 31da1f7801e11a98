import assert from "node:assert/strict";
import { join } from "node:path";
import { createRuntime } from "../../../mod.ts";
import { refill } from "../../differential/refill.ts";
import { approver, exists } from "../../support/approver.ts";
import { scratchFolder, SHARED_CACHE, testRuntime } from "../../support/runtime.ts";
import { testServer } from "../../support/server.ts";
import { suite } from "../../support/suite.ts";

/** Prints what each attempt returns, or the name of its error. */
const attempts = (...expressions) =>
  `import os, pathlib, shutil
for attempt in [${expressions.map((expression) => `lambda: ${expression}`)}]:
    try: print(attempt())
    except OSError as error: print(type(error).__name__)`;

let t;
const test = suite("the workspace", async () => t = await testRuntime());

test("a script, the file tools and the terminal see the same files at the same paths", async () => {
  await refill(t.workspace, { "in.bin": Uint8Array.of(0, 255, 10) });

  const run = await t.python(`import os, pathlib
unclosed = open("out.bin", "wb")
unclosed.write(open("in.bin", "rb").read()[::-1])
shell = tools.terminal(cmd="pwd; od -An -tu1 out.bin; echo shell > late.txt")["stdout"].split()
unclosed.write(b"!")
[shell, os.getcwd(), pathlib.Path(shell[0], "late.txt").read_text()]`);

  assert.deepEqual([run.result, run.tool_calls_made], [[[t.workspace, "10", "255", "0"], t.workspace, "shell\n"], 1]);
  assert.deepEqual(await Deno.readFile(join(t.workspace, "out.bin")), Uint8Array.of(10, 255, 0, 33));
  assert.deepEqual(run.files_changed, [{ path: "out.bin", change: "created" }]);
});

test("a script that uses no file makes no file operation, whatever it imports", async () => {
  await refill(t.workspace, {});
  const run = await t.python(
    "import argparse, email.message, mimetypes, platform, sqlite3, tempfile, uuid, zipfile\nmimetypes.guess_type('a.png')[0]",
  );

  const { calls, files_used } = t.runtime.runs.get(run.run_id);
  assert.deepEqual([run.result, calls, files_used], ["image/png", [], []]);
});

Deno.test("without the file toolset, and on a write under safe, file operations raise PermissionError", async () => {
  const code = attempts(
    'open("a.txt").read()',
    "os.listdir()",
    'open("b.txt", "w")',
    'os.remove("a.txt")',
    'os.mkdir("c")',
  );
  const denied = "PermissionError\n";

  await using without = await testRuntime({ files: { "a.txt": "a" }, toolsets: ["terminal"] });
  assert.equal((await without.python(code)).output, denied.repeat(5));

  await using safe = await testRuntime({ files: { "a.txt": "a" }, toolsets: ["safe"] });
  assert.equal((await safe.python(code)).output, `a\n['a.txt']\n${denied.repeat(3)}`);
  assert.match((await safe.python('open("b.txt", "w")')).error, /PermissionError.*\nwrite_file is not enabled.*safe/);
  assert.equal(
    (await safe.python('import tempfile\nwith tempfile.TemporaryFile() as f: n = f.write(b"ok")\nn')).result,
    2,
  );
});

Deno.test("the policy holds for file operations: outside asks once, rules apply, and our own files are refused", async () => {
  await using outside = await scratchFolder({ "a.txt": "outside" });
  const { approve, asked } = approver("deny", "once");
  const approval = { always_deny: ['^read_file \\{"path":"private/'] };
  await using t = await testRuntime({ files: { "private/key": "key" }, config: { approval }, approve });
  await Deno.symlink(outside.path, join(t.workspace, "link"));

  const run = await t.python(attempts(
    'open("link/a.txt").read()',
    `pathlib.Path("${outside.path}/b.txt").write_text("new")`,
    'os.path.islink("link") and os.unlink("link")',
    'open("./private/../private/key")',
    `open("${t.home}/store.db")`,
  ));
  assert.equal(run.output, "PermissionError\n3\nNone\nPermissionError\nPermissionError\n");
  assert.deepEqual(asked.map(({ tool, arguments: { path } }) => [tool, path]), [["read_file", "link/a.txt"], [
    "write_file",
    `${outside.path}/b.txt`,
  ]]);
  assert.equal(await Deno.readTextFile(join(outside.path, "b.txt")), "new");
});

Deno.test("our own home cannot be moved out from under its protection", async () => {
  await using root = await scratchFolder({ "a/home/.env": "A_KEY=secret" });
  const config = { sandbox: { cache_dir: SHARED_CACHE } };
  await using runtime = await createRuntime({ workspace: root.path, home: join(root.path, "a/home"), config });

  assert.equal((await runtime.execute({ code: attempts('os.rename("a", "b")') })).output, "PermissionError\n");
});

Deno.test("a file larger than the memory limit can be written and read in order", async () => {
  await using t = await testRuntime({ config: { sandbox: { memory_mb: 100 } } });

  const run = await t.python(`import zlib
written = read = 0
with open("large", "wb") as file:
    for n in range(120):
        file.write(block := bytes([n]) * (1 << 20))
        written = zlib.crc32(block, written)
with open("large", "rb") as file:
    while block := file.read(700_001): read = zlib.crc32(block, read)
written == read`);
  assert.deepEqual([run.error, run.result, (await Deno.stat(join(t.workspace, "large"))).size], [
    null,
    true,
    120 << 20,
  ]);
});

Deno.test("a run that resumes repeats no file operation, and goes on with its open files", async () => {
  await using s = await testServer({ files: { "a.txt": "before", "scratch/a": "" } });

  const { run_id } = await s.python(`seen = open("a.txt").read()
log = open("log", "a")
log.write("one ")
tools.terminal(cmd="rm -r scratch")
log.write("two")
seen`);
  await Deno.writeTextFile(join(s.workspace, "a.txt"), "after");
  await s.post(`/v1/approvals/${(await s.approvals())[0].id}`, { decision: "once" });

  assert.deepEqual([(await s.settled(run_id)).result, await Deno.readTextFile(join(s.workspace, "log"))], [
    "before",
    "one two",
  ]);
  assert.equal(await exists(join(s.workspace, "scratch")), false);
});

Deno.test("a rename does not get past a rule about the old name", async () => {
  const always_deny = ['^write_file \\{"path":"keep', "read_file.*secret/", "write_file.*prod/"];
  const files = { "keep": "", "secret/key": "", "prod/a": "", "free": "" };
  await using t = await testRuntime({ files, config: { approval: { always_deny } } });

  const moves = [["keep", "a"], ["secret/key", "b"], ["secret", "c"], ["prod", "d"], ["free", "prod/e"], ["free", "f"]];
  const { output } = await t.python(attempts(...moves.map(([from, to]) => `os.rename("${from}", "${to}")`)));
  assert.equal(output, `${"PermissionError\n".repeat(5)}None\n`);
});

test("a write to a file that a program has moved follows the file", async () => {
  await refill(t.workspace, {});

  const run = await t.python('log = open("a", "w")\nlog.write("1")\ntools.terminal(cmd="mv a b")\nlog.write("2")');
  assert.deepEqual([run.status, await Deno.readTextFile(join(t.workspace, "b"))], ["success", "12"]);
});

test("what is still open when it is moved, or when the script ends, is written whole", async () => {
  await refill(t.workspace, { "old/a": "" });

  const run = await t.python(`import gzip, os, shutil, tempfile
def makes_a_cycle(): pass
archive = gzip.open("a.gz", "wt")
archive.write("packed")
with tempfile.NamedTemporaryFile("w", delete=False) as draft:
    print("one", file=draft, flush=True)
    draft.write("two")
    shutil.move(draft.name, "moved")
os.chdir("old")
os.rename("../old", "../new")
[open("../moved").read(), os.path.basename(os.getcwd()), os.listdir()]`);

  assert.deepEqual([run.error, run.result], [null, ["one\ntwo", "new", ["a"]]]);
  assert.equal((await t.call("terminal", { cmd: "gzip -dc a.gz" })).stdout, "packed");
});
