/** Real projects, with the real package registries, in the sandbox and with nobody to ask. */

import assert from "node:assert/strict";
import { eventually } from "../../../support/processes.ts";
import { findProgram, freePort } from "../../../support/programs.ts";
import { testRuntime } from "../../../support/runtime.ts";
import { IS_LINUX } from "./support.ts";

const lacks = (...programs) => ({ ignore: !IS_LINUX || !programs.every((name) => findProgram(name)) });

async function project(files) {
  const t = await testRuntime({ files });
  assert.equal((await t.runtime.commandSandbox()).active, true);

  async function sh(cmd, more) {
    const { stdout, stderr, exit_code } = await t.call("terminal", { cmd, ...more });
    assert.deepEqual([exit_code, stderr.includes("sandbox")], [0, false], `${cmd}\n${stdout}${stderr}`);
    return stdout;
  }
  return { ...t, sh };
}

Deno.test("a Python project installs and tests in a venv", lacks("python3"), async () => {
  await using t = await project({
    "test_pool.py": `import multiprocessing, tempfile
def test_pool():
    with multiprocessing.Pool(2) as pool, tempfile.TemporaryFile():
        assert pool.map(abs, [-1, -2]) == [1, 2]
`,
  });

  await t.sh("python3 -m venv .venv && . .venv/bin/activate && pip install --quiet --no-compile pytest==8.3.4");
  assert.match(await t.sh("pytest -q"), /1 passed/);
});

Deno.test("an npm project installs and tests", lacks("npm"), async () => {
  await using t = await project({
    "package.json": JSON.stringify({ scripts: { test: "node test.js" } }),
    "test.js": 'console.log(require("is-number")(5) ? "passed" : "failed")',
  });

  await t.sh("npm install --no-audit --no-fund is-number@7.0.0");
  assert.match(await t.sh("npm test"), /passed/);
});

Deno.test("a C project builds with make, and is committed with git", lacks("make", "cc", "git"), async () => {
  await using t = await project({
    "Makefile": "test: main\n\t./main\n",
    "main.c": '#include <stdio.h>\nint main(void) { puts("built"); }\n',
  });

  assert.match(await t.sh("make -j2 test"), /built/);
  await t.sh("git init -q -b main && git config user.name A && git config user.email a@example.com");
  await t.sh("git add Makefile main.c && git commit -qm first");

  // A later runtime finds the repository there, and mounts its hooks read-only.
  await using later = await testRuntime({ workspace: t.workspace });
  const { stderr, exit_code } = await later.call("terminal", {
    cmd: "git clone -q --bare . origin.git && git remote add origin origin.git && git switch -qc next && " +
      "git commit -q --allow-empty -m second && git push -qu origin next && git stash -q && git gc -q",
  });
  assert.deepEqual([exit_code, stderr], [0, ""]);
  assert.equal(await t.sh("git config branch.next.remote"), "origin\n");
});

Deno.test("optional: a Rust project fetches a crate and builds", lacks("cargo"), async () => {
  await using t = await project({
    "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nitoa = "1"\n',
    "src/main.rs": 'fn main() { println!("{}", itoa::Buffer::new().format(42)); }',
  });

  assert.equal(await t.sh("cargo run --quiet"), "42\n");
});

Deno.test("a later command reaches a server and stops it, and a pty works", lacks("python3", "curl"), async () => {
  await using t = await project({ "index.html": "served" });
  const [port, other] = [freePort(), freePort()];

  const job = await t.sh(`python3 -m http.server -b 127.0.0.1 ${port} >/dev/null 2>&1 & echo $!`);
  const { pid } = await t.call("terminal", {
    cmd: `exec python3 -m http.server -b 127.0.0.1 ${other}`,
    background: true,
  });

  for (const each of [port, other]) {
    const get = async () => (await t.call("terminal", { cmd: `curl -s 127.0.0.1:${each}` })).stdout === "served";
    await eventually(get, "the server answers");
  }
  await t.sh(`git init -q 2>/dev/null; kill ${job}`);
  await t.sh(`kill ${pid}`);
  assert.equal(await t.sh("test -t 0 && echo yes >/dev/tty", { pty: true }), "yes\n");
});
