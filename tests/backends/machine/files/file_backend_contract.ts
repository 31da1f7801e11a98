import assert from "node:assert/strict";
import { scratchFolder } from "../../../support/runtime.ts";

const encode = (text) => new TextEncoder().encode(text);

/**
 * What every `FileBackend` must do. `open(root)` gives a backend, disposable or not, that sees the local folder `root`
 * under the same path.
 */
export function testFileBackend(name, open, { ignore = false } = {}) {
  function test(behaviour, files, body) {
    Deno.test({ name: `${name} ${behaviour}`, ignore }, async () => {
      await using stack = new AsyncDisposableStack();
      const root = stack.use(await scratchFolder(files)).path;
      const backend = await open(root);
      if (Symbol.asyncDispose in backend) stack.use(backend);

      await body(backend, root);
    });
  }

  const namesIn = (folder) => Array.from(Deno.readDirSync(folder), (entry) => entry.name).sort();

  test("reads a range, with the size and mode of the whole file", { "a": "0123456789" }, async (files, root) => {
    await Deno.chmod(`${root}/a`, 0o640);
    const read = (range) => files.read(`${root}/a`, range);

    assert.deepEqual(await read({ maxBytes: 100 }), { bytes: encode("0123456789"), size: 10, mode: 0o640 });
    assert.deepEqual(await read({ start: 2, maxBytes: 3 }), { bytes: encode("234"), size: 10, mode: 0o640 });
    assert.deepEqual(await read({ start: 50, maxBytes: 3 }), { bytes: encode(""), size: 10, mode: 0o640 });
  });

  test("gives not_found for a missing path", { "a": "" }, async (files, root) => {
    for (const path of [`${root}/gone`, `${root}/a/below`]) {
      await assert.rejects(files.read(path, { maxBytes: 1 }), { name: "ToolError", code: "not_found" });
      await assert.rejects(files.list(path, { maxEntries: 1 }), { code: "not_found" });
      await assert.rejects(files.remove(path), { code: "not_found" });
    }
  });

  test("refuses a folder and a pipe without waiting", { "d/a": "" }, async (files, root) => {
    await new Deno.Command("mkfifo", { args: [`${root}/pipe`] }).output();

    for (const [name, message] of [["d", /is a folder/], ["pipe", /not a regular file/]]) {
      await assert.rejects(files.read(`${root}/${name}`, { maxBytes: 1 }), { code: "failed", message });
      await assert.rejects(files.write(`${root}/${name}`, { bytes: encode("x") }), { code: "failed", message });
    }
    await assert.rejects(files.list(`${root}/pipe`, { maxEntries: 1 }), { message: /not a folder/ });
    assert.deepEqual(namesIn(root), ["d", "pipe"]);
  });

  test("creates parents, and says which", {}, async (files, root) => {
    const bytes = Uint8Array.from({ length: 256 }, (_, byte) => byte);

    assert.deepEqual(await files.write(`${root}/x/y/z`, { bytes }), { createdFolders: [`${root}/x`, `${root}/x/y`] });
    assert.deepEqual(await files.write(`${root}/x/y/z`, { bytes }), { createdFolders: [] });
    assert.deepEqual(await Deno.readFile(`${root}/x/y/z`), bytes);
    assert.deepEqual(namesIn(`${root}/x/y`), ["z"]);
  });

  test("keeps a file's mode and owner, unless given a mode", { "a": "old" }, async (files, root) => {
    const path = `${root}/a`;
    if (Deno.uid() === 0) await Deno.chown(path, 1234, 5678);
    await Deno.chmod(path, 0o775);
    const { uid, gid } = await Deno.stat(path);

    await files.write(path, { bytes: encode("new") });
    const written = await Deno.stat(path);
    assert.deepEqual([written.mode & 0o777, written.uid, written.gid], [0o775, uid, gid]);

    await files.write(path, { bytes: encode("new"), mode: 0o600 });
    assert.equal((await Deno.stat(path)).mode & 0o777, 0o600);
  });

  test("replaces a file in one step, so an open reader keeps the old one", { "a": "old" }, async (files, root) => {
    const reader = await Deno.open(`${root}/a`);
    await files.write(`${root}/a`, { bytes: encode("new") });

    assert.equal(await new Response(reader.readable).text(), "old");
    assert.equal(await Deno.readTextFile(`${root}/a`), "new");
  });

  test("writes through a link, even a dangling one", { "a": "old" }, async (files, root) => {
    for (const [link, target] of [["link", "a"], ["dangling", "d/b"]]) {
      await Deno.symlink(target, `${root}/${link}`);
      await files.write(`${root}/${link}`, { bytes: encode("new") });

      assert.equal(await Deno.readLink(`${root}/${link}`), target);
      assert.equal(await Deno.readTextFile(`${root}/${target}`), "new");
    }
  });

  test("leaves nothing behind when a write fails or is aborted", { "a": "old" }, async (files, root) => {
    const bytes = encode("new");
    await assert.rejects(files.write(`${root}/x/y/${"n".repeat(300)}`, { bytes }), { message: /too long/ });
    await assert.rejects(files.write(`${root}/a/b`, { bytes }), { code: "failed", message: /is a file/ });
    await assert.rejects(files.write(`${root}/a`, { bytes }, { signal: AbortSignal.abort() }));

    assert.deepEqual(namesIn(root), ["a"]);
    assert.equal(await Deno.readTextFile(`${root}/a`), "old");
  });

  test("finds the real path of what does not exist yet", { "deep/er/a": "" }, async (files, root) => {
    await Deno.symlink("deep/er", `${root}/folder`);
    await Deno.symlink("folder/../new", `${root}/dangling`);
    await Deno.symlink(`${root}/dangling`, `${root}/chain`);
    await Deno.symlink("loop", `${root}/loop`);
    await Deno.symlink("gone/../detour", `${root}/detour`);

    assert.equal(await files.realPath(`${root}/folder/a`), `${root}/deep/er/a`);
    assert.equal(await files.realPath(`${root}/folder/x/y`), `${root}/deep/er/x/y`);
    assert.equal(await files.realPath(`${root}/chain/z`), `${root}/deep/new/z`);
    await assert.rejects(files.realPath(`${root}/loop`), { code: "failed", message: /loop/ });
    await assert.rejects(files.realPath(`${root}/detour`), { code: "failed", message: /loop/ });
  });

  test("removes a link but not its target, and no folder that holds anything", { "d/a": "" }, async (files, root) => {
    await Deno.symlink("d/a", `${root}/link`);
    await files.remove(`${root}/link`);
    await assert.rejects(files.remove(`${root}/d`), { code: "failed" });

    await files.remove(`${root}/d/a`);
    await files.remove(`${root}/d`);
    assert.deepEqual(namesIn(root), []);
  });

  test("lists to a depth and a cap, following no link", { "d/e/a": "abc" }, async (files, root) => {
    await Deno.symlink("..", `${root}/d/up`);
    const all = await files.list(root, { maxEntries: 4 });

    assert.deepEqual(all.entries.toSorted((a, b) => a.path < b.path ? -1 : 1), [
      { path: "d", type: "directory", size: 0 },
      { path: "d/e", type: "directory", size: 0 },
      { path: "d/e/a", type: "file", size: 3 },
      { path: "d/up", type: "symlink", size: 0 },
    ]);
    assert.equal(all.truncated, false);

    const entries = [{ path: "d", type: "directory", size: 0 }];
    assert.deepEqual(await files.list(root, { depth: 1, maxEntries: 9 }), {
      entries,
      truncated: false,
      unreadable: [],
    });
    assert.deepEqual(await files.list(root, { maxEntries: 1 }), { entries, truncated: true, unreadable: [] });
  });
}
