import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { eventually } from "../../support/processes.ts";
import { scratchFolder } from "../../support/runtime.ts";
import { apiClient, testServer } from "../../support/server.ts";
import { suite } from "../../support/suite.ts";
import { statusOn, workspaceClient } from "../../support/workspaces.ts";

let s;
const test = suite("the files of a workspace", async () => {
  const tokens = { guest: { token: "guest-token", toolsets: ["file"] } };
  return s = workspaceClient(await testServer({ config: { server: { tokens } } }));
});

const uploads = () => readdirSync(join(s.home, "workspaces", "by-id", ".uploads"));

test("any name and any bytes make the round trip", async () => {
  const id = await s.create();
  const names = [
    "a b.txt",
    "100%.txt",
    "%2e%2e",
    "a#b?c",
    "données/日本語/😀.txt",
    "x+y&z",
    "line\nbreak",
    "..a",
    "a\\b",
  ];

  for (const name of names) {
    const { status, body } = await s.upload(id, name, name);
    assert.deepEqual([status, body], [200, { path: name, size: new TextEncoder().encode(name).length }]);
    assert.equal((await s.download(id, name)).body, name);
  }
  assert.deepEqual(await s.paths(id), names.toSorted());

  for (const size of [0, 1, 256 * 1024, 1_000_003]) {
    const bytes = Uint8Array.from({ length: size }, (_, index) => index % 251);
    await s.upload(id, "bytes", ReadableStream.from([bytes]));
    const response = await s.send(s.urlOf(id, "bytes"));
    assert.equal(response.headers.get("content-length"), String(size));
    assert.deepEqual(await response.bytes(), bytes);
  }
});

test("a mounted API takes an upload too", async () => {
  const id = await s.create();
  const init = { method: "PUT", headers: { authorization: `Bearer ${s.token}` } };

  for (const body of ["text", ReadableStream.from([new TextEncoder().encode("text")])]) {
    const response = await s.runtime.fetch(new Request(`http://mounted${s.urlOf(id, "a/b")}`, { ...init, body }));
    assert.deepEqual(await response.json(), { path: "a/b", size: 4 });
  }
});

test("a listing has sizes and times, and says if it is cut short", async () => {
  const id = await s.create({ files: { "a": "12", "b/c": { base64: "AP8A" }, ["__proto__"]: "" } });
  await Deno.utime(join(await s.folderOf(id), "a"), 0, 86_400);

  const { body } = await s.get(`/v1/workspaces/${id}/files`);
  assert.deepEqual(body.files[1], { path: "a", size: 2, modified_at: "1970-01-02T00:00:00.000Z" });
  assert.deepEqual([body.files[2].size, body.truncated], [3, false]);

  const { body: part } = await s.get(`/v1/workspaces/${id}/files?limit=2`);
  assert.deepEqual([part.files.length, part.truncated], [2, true]);
});

test("a download is never active content", async () => {
  const id = await s.create({ files: { "it's.html": "<script>alert(1)</script>" } });

  for (const method of ["GET", "HEAD"]) {
    const { headers } = await s.request(s.urlOf(id, "it's.html"), { method });
    assert.deepEqual(
      ["content-type", "content-disposition", "x-content-type-options", "content-length"].map((it) => headers.get(it)),
      ["application/octet-stream", "attachment; filename*=UTF-8''it%27s.html", "nosniff", "25"],
    );
    assert.match(headers.get("content-security-policy"), /^sandbox/);
  }
});

test("a path that is not below the workspace is a 400", async () => {
  const id = await s.create();

  for (const path of ["../x", "a/../../x", "%2e%2e/x", "..%2Fx", "/x", "%2Fx", "a%00b", "100%", "", "n".repeat(256)]) {
    for (const method of ["GET", "PUT", "DELETE"]) {
      using connection = await s.sendHead(`${method} /v1/workspaces/${id}/files/${path}`, "Content-Length: 0");
      assert.deepEqual([method, path, await statusOn(connection)], [method, path, 400]);
    }
  }

  const before = await s.ids();
  for (
    const [files, message] of [
      [{ "../x": "" }, /has "\.\."/],
      [{ "/x": "" }, /is absolute/],
      [{ "a\0": "" }, /NUL/],
      [{ "a/": "" }, /names no file/],
      [{ "a": "", "./a": "" }, /given twice/],
      [{ "a/b": "", "a": "" }, /both as a file and as a folder/],
      [{ a: { base64: "!" } }, /not valid base64/],
      [{ a: "\ud800" }, /lone surrogate/],
      [{ a: 1 }, /Expected text/],
    ]
  ) {
    const { status, body } = await s.post("/v1/runs", { code: "1", files });
    assert.equal(status, 400);
    assert.match(body.error.message, message);
  }
  assert.deepEqual(await s.ids(), before);
});

test("no route follows a link or waits on a pipe", async () => {
  await using outside = await scratchFolder({ "kept.txt": "outside" });
  const id = await s.create({ files: { "plain": "" } });
  const command = `ln -s ${outside.path} folder; ln -s ${outside.path}/kept.txt link; mkfifo pipe; echo odd > $'\\xff'`;
  await s.js("await tools.terminal(inputs)", { workspace: id, inputs: { command } });

  assert.deepEqual(await s.paths(id), ["plain", "\ufffd"]);
  assert.equal((await s.get(`/v1/workspaces/${id}/files/%FF`)).body, "odd\n");

  for (const path of ["link", "pipe", "folder", "folder/kept.txt", "pipe/x", "plain/x"]) {
    assert.deepEqual([path, (await s.download(id, path)).status], [path, 409]);
  }
  assert.equal((await s.upload(id, "folder/new.txt", "x")).status, 409);
  assert.equal((await s.remove(id, "folder/kept.txt")).status, 409);

  for (const path of ["link", "pipe"]) {
    await s.upload(id, path, "inside");
    assert.equal((await s.download(id, path)).body, "inside");
  }
  assert.equal((await s.remove(id)).status, 200);
  assert.deepEqual(readdirSync(outside.path), ["kept.txt"]);
  assert.equal(await Deno.readTextFile(join(outside.path, "kept.txt")), "outside");
});

test("a folder that becomes a link during an upload gets nothing", async () => {
  await using outside = await scratchFolder();
  const id = await s.create({ files: { "sub/a": "" } });
  const sub = join(await s.folderOf(id), "sub");

  using connection = await s.sendHead(`PUT ${s.urlOf(id, "sub/new")}`, "Content-Length: 1");
  await eventually(() => uploads().length === 1, "the upload has begun");
  await Deno.remove(sub, { recursive: true });
  await Deno.symlink(outside.path, sub);
  await connection.write(new Uint8Array(1));

  assert.equal(await statusOn(connection), 409);
  assert.deepEqual([readdirSync(outside.path), uploads()], [[], []]);
});

test("a workspace that is replaced by a link leads nowhere", async () => {
  await using outside = await scratchFolder({ "kept.txt": "" });
  const id = await s.create();
  const folder = await s.folderOf(id);
  await Deno.remove(folder);
  await Deno.symlink(outside.path, folder);

  assert.deepEqual(await s.paths(id), []);
  await s.remove(id);
  assert.deepEqual(readdirSync(outside.path), ["kept.txt"]);
});

test("an interrupted upload leaves the old file, and a finished one keeps its mode", async () => {
  const id = await s.create({ files: { "run.sh": "old" } });
  const path = join(await s.folderOf(id), "run.sh");
  await Deno.chmod(path, 0o750);

  for (const [header, sent] of [["Content-Length: 100", "new"], ["Transfer-Encoding: chunked", "3\r\nnew\r\n"]]) {
    const connection = await s.sendHead(`PUT ${s.urlOf(id, "run.sh")}`, header);
    await connection.write(new TextEncoder().encode(sent));
    await eventually(() => uploads().length === 1, "the upload has begun");
    connection.close();

    await eventually(() => uploads().length === 0, "the upload is cleaned up");
    assert.deepEqual([await s.paths(id), await Deno.readTextFile(path)], [["run.sh"], "old"]);
  }

  await s.upload(id, "run.sh", "new");
  assert.equal((await Deno.stat(path)).mode & 0o777, 0o750);
});

test("deleting takes folders that are closed or very deep", async () => {
  const id = await s.create({ files: { "a/b/c": "", "d": "" } });
  const folder = await s.folderOf(id);
  await Deno.chmod(join(folder, "a", "b"), 0);
  await Deno.mkdir(join(folder, "deep", "x/".repeat(600)), { recursive: true });

  assert.equal((await s.upload(id, "a", "")).status, 409);
  assert.deepEqual((await s.remove(id, "a")).body, { path: "a", deleted: true });
  assert.equal((await s.remove(id, "a")).status, 404);
  assert.equal((await s.get(`/v1/workspaces/${id}/files`)).body.truncated, true);

  assert.deepEqual((await s.remove(id)).body, { id, deleted: true });
  assert.deepEqual(["", ".home", ".tmp"].filter((end) => existsSync(folder + end)), []);
  assert.equal((await s.remove(id)).status, 404);
});

test("another token's workspace does not exist", async () => {
  const id = await s.create({ files: { a: "mine" } });
  const guest = workspaceClient(apiClient(s.url, "guest-token"));

  const responses = await Promise.all([
    guest.get(`/v1/workspaces/${id}`),
    guest.get(`/v1/workspaces/${id}/files`),
    guest.download(id, "a"),
    guest.upload(id, "a", "theirs"),
    guest.remove(id, "a"),
    guest.remove(id),
    guest.post("/v1/runs", { code: "1", workspace: id }),
  ]);
  assert.deepEqual(responses.map(({ status }) => status), Array(7).fill(404));
  assert.deepEqual([await guest.ids(), (await s.download(id, "a")).body], [[], "mine"]);
});

test("a wrong method is told the right ones", async () => {
  const { status, headers } = await s.post(s.urlOf("any", "a/b"));
  assert.deepEqual([status, headers.get("allow")], [405, "GET, PUT, DELETE"]);
});

async function send(id, method, headers = {}, body) {
  const init = { method, body, headers: { authorization: `Bearer ${s.token}`, ...headers } };
  const response = await fetch(s.url + s.urlOf(id, "n"), init);
  return { status: response.status, headers: response.headers, text: await response.text() };
}

test("a download takes a range, unless the file has changed", async () => {
  const id = await s.create({ files: { n: "0123456789" } });
  const etag = (await send(id, "HEAD")).headers.get("etag");
  const part = async (range, more) => {
    const { status, headers, text } = await send(id, "GET", { range: `bytes=${range}`, ...more });
    return [status, headers.get("content-range"), status === 416 ? "" : text];
  };

  assert.deepEqual(await part("2-4"), [206, "bytes 2-4/10", "234"]);
  assert.deepEqual(await part("8-"), [206, "bytes 8-9/10", "89"]);
  assert.deepEqual(await part("8-99"), [206, "bytes 8-9/10", "89"]);
  assert.deepEqual(await part("-3"), [206, "bytes 7-9/10", "789"]);
  assert.deepEqual(await part("-30"), [206, "bytes 0-9/10", "0123456789"]);
  for (const range of ["10-", "-0"]) assert.deepEqual(await part(range), [416, "bytes */10", ""]);
  for (const range of ["4-2", "0-1,3-4", "-"]) assert.deepEqual(await part(range), [200, null, "0123456789"]);

  assert.deepEqual(await part("0-0", { "if-range": etag }), [206, "bytes 0-0/10", "0"]);
  assert.equal((await send(id, "GET", { "if-none-match": etag })).status, 304);
  await s.upload(id, "n", "abcdefghij");
  assert.deepEqual(await part("0-0", { "if-range": etag }), [200, null, "abcdefghij"]);
});

test("a part, a form or a failed condition leaves the file as it was", async () => {
  const id = await s.create({ files: { n: "old" } });
  const form = new FormData();
  form.set("file", new Blob(["new"]));

  assert.equal((await send(id, "PUT", { "content-range": "bytes 3-5/6" }, "new")).status, 400);
  assert.equal((await send(id, "PUT", { "content-range": "bytes 0-2/6" }, "new")).status, 400);
  assert.equal((await send(id, "PUT", {}, form)).status, 415);
  assert.equal((await send(id, "PUT", { "if-none-match": "*" }, "new")).status, 412);
  assert.equal((await send(id, "DELETE", { "if-match": '"another"' })).status, 412);

  const { text, headers } = await send(id, "GET");
  assert.equal(text, "old");

  const racing = ["one", "two", "six"].map((body) => send(id, "PUT", { "if-match": headers.get("etag") }, body));
  assert.deepEqual((await Promise.all(racing)).map(({ status }) => status).sort(), [200, 412, 412]);
});
