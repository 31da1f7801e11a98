import assert from "node:assert/strict";
import { apiClient, testServer } from "../../support/server.ts";
import { suite } from "../../support/suite.ts";

const SECRET = "hunter2-of-the-tests";
const READER = "the-token-of-a-reader";

let s;
const test = suite("what a run's detail says of its request and its files", async () =>
  s = await testServer({
    files: { "a.txt": "a", "helper.py": "x = 1" },
    homeFiles: { ".env": `API_KEY=${SECRET}` },
    config: { server: { tokens: { reader: { token: READER, toolsets: ["file"] } } } },
  }));

const detailOf = async (started) => (await s.get(`/v1/runs/${(await started).run_id}`)).body;

test("a title is the first line after imports and headers", async () => {
  const titles = [
    ["python", "import csv\nfrom os import (\n  path,\n  sep,\n)\n\nrows = 1", "rows = 1"],
    ["python", "#!/usr/bin/env python\n# -*- coding: utf-8 -*-\n# Sum the sales\nimport csv", "# Sum the sales"],
    ["python", '# /// script\n# dependencies = []\n# ///\n"""\nSum the sales.\n"""', "Sum the sales."],
    ["python", "import csv; print(1)", "print(1)"],
    ["python", "import csv\nimport os\n", "import csv"],
    ["python", "imported = passes = 1", "imported = passes = 1"],
    ["python", `import os\nkey = "${SECRET}"`, 'key = "[secret API_KEY]"'],
    ["javascript", 'import {\r\n  join,\r\n} from "node:path";\r\njoin("a")', 'join("a")'],
    ["javascript", '"use strict";\nconst fs = require("fs");\n// -----\n1 + 1', "1 + 1"],
  ];

  for (const [language, code, title] of titles) {
    await s.post("/v1/runs", { code, language });
    assert.equal((await s.get("/v1/runs?limit=1")).body.runs[0].title, title);
  }
});

test("options run a script again in the same way", async () => {
  const options = { toolsets: ["file"], timeout: 5, atomic: true, engine: "wasm" };
  const detail = await detailOf(s.js("1", options));

  assert.deepEqual([detail.options, detail.masked], [options, false]);
});

test("masked says that the code or the inputs are not what ran", async () => {
  assert.equal((await detailOf(s.js(`"${SECRET}"`))).masked, true);
  assert.equal((await detailOf(s.js("1", { inputs: { key: [SECRET] } }))).masked, true);
  assert.equal((await detailOf(s.js('"[secret OTHER]"'))).masked, false);
});

test("file_errors has each path whose latest operation failed", async () => {
  const { file_errors, status } = await detailOf(s.python(`
import os, sqlite3, contextlib, tempfile, helper, json
os.path.exists("nope.csv")
for attempt in (lambda: open("nope.csv"), lambda: os.listdir("a.txt"), lambda: open("later.txt")):
    with contextlib.suppress(OSError): attempt()
open("later.txt", "w").close()
for _ in range(2): os.makedirs("made/below", exist_ok=True)
with sqlite3.connect("data.db") as db: db.execute("create table t (n)")
with tempfile.TemporaryDirectory(): pass
`));

  assert.equal(status, "success");
  assert.deepEqual(file_errors, [
    { path: "nope.csv", operation: "open", code: "ENOENT", message: "no such file or directory" },
    { path: "a.txt", operation: "open", code: "ENOTDIR", message: "not a directory" },
  ]);
});

test("GET /v1/token says what a token may do", async () => {
  const { toolsets: _toolsets, ...main } = (await s.get("/v1/token")).body;
  assert.deepEqual(main, { may_approve: true, may_change_rules: true });

  const { body } = await apiClient(s.url, READER).get("/v1/token");
  assert.deepEqual(body, { may_approve: false, may_change_rules: false, toolsets: ["file"] });
});
