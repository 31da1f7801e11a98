import assert from "node:assert/strict";
import { rgPath } from "@vscode/ripgrep";
import { ripgrepSearch } from "../../../../backends/machine/files/search/ripgrep_search.ts";
import { localTerminal } from "../../../../backends/machine/local/local_terminal.ts";
import { remoteSearch } from "../../../../backends/machine/remote/search/mod.ts";
import { quote } from "../../../../runtime/lib/shell.ts";
import { Reaper } from "../../../../runtime/process/reaper.ts";
import { findProgram } from "../../../support/programs.ts";
import { scratchFolder } from "../../../support/runtime.ts";
import { MIXED_FILES } from "../../../tools/file/workspace_files.ts";

const TREE = {
  ".git/info/exclude": "excluded.txt\n",
  ".git/config": "needle",
  ".gitignore": "node_modules/\n*.log\n!.shown/\n",
  ".hidden/a.py": "needle",
  ".shown/a.py": "needle",
  "excluded.txt": "needle",
  "node_modules/p/a.py": "needle",
  "private/key": "needle",
  "src/.ignore": "/built\n",
  "src/a.log": "needle",
  "src/a.py": "one\r\nneedle\r\nthree\r\n\n\n\nneedle \\ \x01\x7f é",
  "src/built/a.py": "needle",
  "src/deep/er/built/b.py": "needle\n",
  "src/module/.git": "gitdir: ../../.git/modules/module\n",
  "src/module/kept.log": "needle",
  "-n $(id) 'a'\n*[b]\\/ c\n": "needle",
  "binary": "needle\n\0needle\n",
  "binary later": `needle\n${"x\n".repeat(200_000)}\0needle\n`,
  "empty": "",
  "latin": new Uint8Array([...new TextEncoder().encode("needle "), 0xe9]),
  "long": `${"x".repeat(600_000)} needle\nneedle\n`,
  "utf16": new Uint8Array(Uint16Array.from("\ufeffneedle\n", (letter) => letter.charCodeAt(0)).buffer),
};

/** This machine as a remote one, with only the programs that a search may count on. */
async function machine({ hasRipgrep = false, exclude = [], adapt = (script) => script } = {}) {
  const stack = new AsyncDisposableStack();
  const bin = stack.use(await scratchFolder()).path;
  for (const name of ["bash", "readlink", "base64"]) await Deno.symlink(findProgram(name), `${bin}/${name}`);
  if (hasRipgrep) await Deno.symlink(rgPath, `${bin}/rg`);

  const local = localTerminal({ reaper: stack.use(new Reaper()), env: { PATH: bin }, passthrough: [] });
  const terminal = { ...local, start: (script, options) => local.start(adapt(script), options) };
  return { bin, search: remoteSearch(terminal, { exclude }), [Symbol.asyncDispose]: () => stack.disposeAsync() };
}

async function answer(search, method, query) {
  const found = [];
  try {
    return { found, ...await search[method](query, (...finding) => found.push(finding)) };
  } catch ({ code, message }) {
    return { code, message };
  }
}

function bash(script, cwd) {
  return new Deno.Command("bash", { args: ["-c", script], cwd }).output();
}

for (const hasRipgrep of [true, false]) {
  const where = hasRipgrep ? "with ripgrep" : "without ripgrep";

  Deno.test(`remoteSearch answers as a local search does, on a machine ${where}`, async () => {
    await using folder = await scratchFolder(TREE);
    await bash(
      `ln -s src link; ln -s src/a.py file; ln -s loop loop; mkfifo pipe; echo needle >$'z\\xe9'`,
      folder.path,
    );

    const exclude = [`${folder.path}/private`];
    await using remote = await machine({ hasRipgrep, exclude });
    const local = ripgrepSearch({ exclude });

    for (
      const [method, path, query, expected] of [
        ["files", "", {}, 12],
        ["files", "", { glob: "*.py" }, 3],
        ["files", "", { glob: "**" }, 19],
        ["files", "", { glob: "!src" }, 9],
        ["files", "/file", {}, 1],
        ["counts", "", {}, 10],
        ["counts", "/link", {}, 3],
        ["counts", "/binary", {}, 1],
        ["counts", "/.git", {}, 1],
        ["lines", "", { context: 1 }, 18],
        ["lines", "/src", { glob: "deep/**" }, 1],
        ["lines", "/file", {}, 2],
        ["lines", "/binary later", {}, 2],
        ["lines", "", { glob: "binary*" }, 2],
        ["counts", "", { glob: "*" }, 15],
        ["lines", "", { pattern: "(" }, "invalid_arguments"],
        ["files", "", { glob: "[" }, "invalid_arguments"],
        ["files", "/nothing", {}, "not_found"],
        ["files", "/private/key", {}, "denied"],
        ["lines", "/pipe", {}, "failed"],
        ["lines", "/loop", {}, "failed"],
      ]
    ) {
      const whole = { path: folder.path + path, pattern: "needle", context: 0, ...query };
      const actual = await answer(remote.search, method, whole);

      assert.deepEqual(actual, await answer(local, method, whole));
      assert.equal(actual.code ?? actual.found.length, expected, JSON.stringify([method, path, query]));
    }
  });

  Deno.test(`remoteSearch searches all that read_file takes for text, on a machine ${where}`, async () => {
    await using folder = await scratchFolder(MIXED_FILES);
    await using remote = await machine({ hasRipgrep });
    const query = { path: folder.path, pattern: "needle", context: 0 };

    for (const method of ["counts", "lines"]) {
      const actual = await answer(remote.search, method, query);
      assert.deepEqual(actual, await answer(ripgrepSearch({ exclude: [] }), method, query));
      assert.deepEqual(actual.skipped, { binary: 3, hidden: 0, ignored: 0, links: 0, unreadable: 1 });
    }
  });

  Deno.test(`remoteSearch counts and names what it may not read, on a machine ${where}`, async () => {
    await using folder = await scratchFolder({ "a": "x", "closed: file": "x" });
    await Deno.chmod(`${folder.path}/closed: file`, 0);
    await Deno.mkdir(`${folder.path}/closed folder`, { mode: 0 });

    const asUser = Deno.uid() === 0 ? `${findProgram("setpriv")} --bounding-set -dac_override,-dac_read_search` : "";
    await using remote = await machine({ hasRipgrep, adapt: (script) => `exec ${asUser} bash -c ${quote(script)}` });
    const { found, skipped, warning } = await answer(remote.search, "counts", { path: folder.path, pattern: "x" });

    assert.deepEqual([found, skipped.unreadable, skipped.binary], [[[`${folder.path}/a`, 1]], 2, 0]);
    assert.equal(
      warning,
      "./closed folder: Permission denied (os error 13)\n./closed: file: Permission denied (os error 13)",
    );
  });

  Deno.test(`remoteSearch stops when aborted, or when its visitor throws, on a machine ${where}`, async () => {
    await using folder = await scratchFolder({ "a": "x\n".repeat(500_000) });
    await using remote = await machine({ hasRipgrep });
    const query = { path: folder.path, pattern: "x", context: 0 };

    const controller = new AbortController();
    const abort = () => controller.abort(new Error("enough"));
    await assert.rejects(remote.search.lines(query, abort, { signal: controller.signal }), { message: "enough" });
    await assert.rejects(remote.search.lines(query, () => assert.fail("full")), { message: "full" });
  });
}

Deno.test("remoteSearch does without a ripgrep that is too old for its options", async () => {
  await using folder = await scratchFolder({ "a": "x" });
  await using remote = await machine();
  await Deno.writeTextFile(`${remote.bin}/rg`, "#!/bin/sh\nexit 2\n", { mode: 0o755 });

  const { found } = await answer(remote.search, "counts", { path: folder.path, pattern: "x" });
  assert.deepEqual(found, [[`${folder.path}/a`, 1]]);
});

Deno.test("remoteSearch copies no large binary file, and refuses to copy too much", async () => {
  await using folder = await scratchFolder({ "a": "x", "weights": "" });
  await Deno.truncate(`${folder.path}/weights`, 2 ** 30);
  await using remote = await machine();

  const { found } = await answer(remote.search, "counts", { path: folder.path, pattern: "x" });
  assert.deepEqual(found, [[`${folder.path}/a`, 1]]);

  const { message } = await answer(remote.search, "counts", { path: `${folder.path}/weights`, pattern: "x" });
  assert.match(message, /more than 128 MiB\. Narrow the path or the glob, or install ripgrep there\.$/);
});

Deno.test("remoteSearch writes nothing outside its own folder, whatever names the machine sends", async () => {
  await using folder = await scratchFolder();
  const outside = `${"../".repeat(20)}${folder.path}/escaped`;

  for (
    const records of [
      [`f/${outside}`, "."],
      ["d/", ".", `f${outside}`, "."],
      ["d/", ".", "d..", "."],
      ["d/", ".", ".", `i${outside}`, "tx", ".", "."],
    ]
  ) {
    const adapt = () => `printf '%s\\0' ${records.map((record) => `'${record}'`).join(" ")}`;
    await using remote = await machine({ adapt });

    assert.match((await answer(remote.search, "files", { path: "/" })).message, /makes no sense/);
    assert.deepEqual(await Array.fromAsync(Deno.readDir(folder.path)), []);
  }
});
