import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { defineTool, z } from "../../../../mod.ts";
import { scratchFolder, testRuntime, writeFiles } from "../../../support/runtime.ts";
import { suite } from "../../../support/suite.ts";

let t, outside, readOnly, meanwhile;
const pause = defineTool({ name: "pause", description: "", effects: [], input: z.object({}), run: () => meanwhile() });

const test = suite("what a native run opens but does not change", async () => {
  await using stack = new AsyncDisposableStack();
  outside = stack.use(await scratchFolder({ "keys/cluster": "old", "talaria/.env": "" })).path;
  readOnly = await Deno.makeTempDir({ dir: await Deno.realPath("/var/tmp") });
  stack.defer(() => Deno.remove(readOnly, { recursive: true }));

  const earlier = Deno.env.get("KUBECONFIG");
  Deno.env.set("KUBECONFIG", join(outside, "keys/cluster"));
  stack.defer(() => earlier === undefined ? Deno.env.delete("KUBECONFIG") : Deno.env.set("KUBECONFIG", earlier));

  const config = { approval: { allow_paths: { read: [readOnly] } } };
  t = stack.use(await testRuntime({ tools: [pause], home: join(outside, "talaria"), config }));
  return stack.move();
}, { ignore: Deno.build.os !== "linux" });

/** The statement may fail. Another program then runs `change`. */
function attempt(statement, change, more) {
  meanwhile = () => Promise.try(change).then(() => null);
  const code = `import contextlib, os, sqlite3\nwith contextlib.suppress(OSError): ${statement}\ntools.pause()`;
  return t.python(`${code}\nassert ${more?.atomic ? "False" : "True"}`, { engine: "native", ...more });
}

test("is not recorded if it is a credential, or may only be read", async () => {
  await writeFiles(readOnly, { "report": "old" });

  for (const path of [join(outside, "keys/cluster"), join(readOnly, "report")]) {
    const run = await attempt(`open(${JSON.stringify(path)}, "r+")`, () => Deno.writeTextFile(path, "renewed"));
    assert.deepEqual([run.error, run.files_changed], [null, []], path);
  }
});

test("is not recorded if it is a folder that holds Talaria's files", async () => {
  const rename = `os.rename(${JSON.stringify(outside)}, "/absent/folder")`;
  const run = await attempt(rename, () => Deno.writeTextFile(join(outside, "talaria/.env"), "MODE=new\n"));
  assert.deepEqual([run.error, run.files_changed], [null, []]);
});

test("keeps another program's commits to a database, but not the run's own", async () => {
  const sql = (text) => {
    using database = new DatabaseSync(join(t.workspace, "live.db"));
    return database.prepare(text).all().map(({ n }) => n);
  };
  const inScript = (text) => `sqlite3.connect("live.db").executescript("${text}")`;
  sql("create table t (n)");

  const read = await attempt(inScript("select * from t"), () => sql("insert into t values (1)"), { atomic: true });
  assert.deepEqual(sql("select n from t"), [1]);
  assert.match(read.error, /except for: live.db \(it changed during the run, but the cause may be another program\)/);

  for (const mode of ["delete", "memory", "wal"]) {
    await attempt(inScript(`pragma journal_mode = ${mode}; insert into t values (2)`), () => {}, { atomic: true });
    assert.deepEqual(sql("select n from t"), [1], mode);
  }
});
