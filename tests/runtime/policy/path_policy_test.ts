import assert from "node:assert/strict";
import { join } from "node:path";
import { confinedFiles, fileProgram } from "../../../backends/machine/files/confined_files.ts";
import { createRuntime } from "../../../mod.ts";
import { PathPolicy } from "../../../runtime/policy/path_policy.ts";
import { Confinement } from "../../../runtime/process/confinement.ts";
import { Reaper } from "../../../runtime/process/reaper.ts";
import { testFileBackend } from "../../backends/machine/files/file_backend_contract.ts";
import { approver, exists } from "../../support/approver.ts";
import { childrenOf } from "../../support/processes.ts";
import { scratchFolder, SHARED_CACHE, testRuntime } from "../../support/runtime.ts";

const DENIED = { code: "denied" };
const replacing = (path) => ({ path, old_string: "secret", new_string: "changed" });

Deno.test("every file tool asks about a path outside the workspace, however it gets there", async () => {
  await using outside = await scratchFolder({ "a.txt": "secret" });
  const { approve, asked } = approver("deny");
  await using t = await testRuntime({ approve });
  await using twin = new AsyncDisposableStack();
  await Deno.mkdir(`${t.workspace}-twin`);
  twin.defer(() => Deno.remove(`${t.workspace}-twin`));
  await Deno.symlink(outside.path, join(t.workspace, "folder"));
  await Deno.symlink(join(outside.path, "a.txt"), join(t.workspace, "file"));
  await Deno.symlink(join(outside.path, "new.txt"), join(t.workspace, "dangling"));

  const calls = [
    ["read_file", { path: join(outside.path, "a.txt") }],
    ["read_file", { path: `../${outside.path.split("/").at(-1)}/a.txt` }],
    ["read_file", { path: `${t.workspace}-twin/a.txt` }],
    ["read_file", { path: "file" }],
    ["read_file", { path: "folder/a.txt" }],
    ["list_files", { path: "folder" }],
    ["search_files", { path: "folder", pattern: "secret" }],
    ["write_file", { path: "dangling", content: "x" }],
    ["write_file", { path: "folder/deep/new.txt", content: "x" }],
    ["patch", replacing("file")],
    ["patch", { patch: "*** Add File: inside.txt\n+x\n*** Delete File: folder/a.txt" }],
  ];
  for (const [tool, args] of calls) await assert.rejects(t.call(tool, args), DENIED, JSON.stringify(args));

  assert.equal(asked.length, calls.length);
  assert.match(asked[3].reason, /really .*a\.txt\), outside the workspace/);
  assert.deepEqual(Array.from(Deno.readDirSync(outside.path), ({ name }) => name), ["a.txt"]);
  assert.equal(await exists(join(t.workspace, "inside.txt")), false);
  assert.deepEqual((await t.call("search_files", { pattern: "secret" })).matches, []);
});

Deno.test("a missing path outside the workspace is not_found, once it may be read", async () => {
  await using outside = await scratchFolder();
  await using t = await testRuntime({ approve: () => "once" });

  for (const path of [join(outside.path, "no/a.txt"), `${outside.path}-missing`]) {
    for (const [tool, args] of [["read_file"], ["list_files"], ["search_files", { pattern: "a" }]]) {
      await assert.rejects(t.call(tool, { path, ...args }), { code: "not_found" }, `${tool} ${path}`);
    }
  }
});

Deno.test("an approved call reaches outside, and leaves no wider process behind", async () => {
  await using outside = await scratchFolder({ "a.txt": "secret" });
  await using t = await testRuntime(approver("once"));
  await Deno.symlink(outside.path, join(t.workspace, "folder"));

  assert.equal((await t.call("read_file", { path: join(outside.path, "a.txt") })).content, "secret");
  await t.call("patch", replacing("folder/a.txt"));
  await t.call("write_file", { path: join(outside.path, "new/deep/b.txt"), content: "b" });
  await t.call("patch", { patch: `*** Move File: ${outside.path}/new/deep/b.txt -> b.txt` });

  assert.equal(await Deno.readTextFile(join(outside.path, "a.txt")), "changed");
  assert.equal((await t.call("read_file", { path: "b.txt" })).content, "b");
  assert.equal((await t.call("list_files", { path: outside.path })).entries.length, 2);
  assert.deepEqual((await childrenOf(Deno.pid)).filter(({ command }) => command.includes(outside.path)), []);
});

Deno.test("a path that cannot be followed fails with the cause", async () => {
  await using t = await testRuntime();
  await assert.rejects(t.call("read_file", { path: "x".repeat(300) }), {
    code: "failed",
    message: /the name is too long/,
  });
});

Deno.test("a path that leads back into the workspace needs no approval", async () => {
  await using outside = await scratchFolder();
  await using t = await testRuntime({ files: { "real/a.txt": "a" } });
  await Deno.symlink("real", join(t.workspace, "alias"));
  await Deno.symlink(t.workspace, join(outside.path, "way-in"));

  for (const path of ["alias/a.txt", "real/../real/a.txt", join(outside.path, "way-in/real/a.txt")]) {
    assert.equal((await t.call("read_file", { path })).content, "a");
  }
  await t.call("write_file", { path: join(outside.path, "way-in/new/b.txt"), content: "b" });
  assert.equal(await Deno.readTextFile(join(t.workspace, "new/b.txt")), "b");
});

Deno.test("a link that is moved while its question is open is asked about again", async () => {
  await using outside = await scratchFolder({ harmless: "harmless", secret: "secret" });
  const reasons = [];

  await using t = await testRuntime({
    async approve({ reason }) {
      await Deno.remove(link);
      await Deno.symlink(join(outside.path, "secret"), link);
      return reasons.push(reason) === 1 ? "once" : "deny";
    },
  });
  const link = join(t.workspace, "link");
  await Deno.symlink(join(outside.path, "harmless"), link);

  await assert.rejects(t.call("read_file", { path: "link" }), DENIED);
  assert.deepEqual(reasons.map((reason) => /(harmless|secret)\)/.exec(reason)[1]), ["harmless", "secret"]);
});

Deno.test("writing what makes git run a program asks; reading it, and other files of git, do not", async () => {
  const { approve, asked } = approver("once");
  await using t = await testRuntime({ files: { ".git/config": "[core]\n" }, approve });
  await Deno.symlink(".git/hooks", join(t.workspace, "innocent"));

  await t.call("read_file", { path: ".git/config" });
  for (const path of [".gitignore", ".github/config", "hooks/config", ".git/info/exclude"]) {
    await t.call("write_file", { path, content: "x" });
  }
  assert.deepEqual(asked, []);

  const paths = [
    ".git/hooks/pre-commit",
    ".git/config",
    "innocent/post-merge",
    "sub/.git/hooks/x",
    "lib/.git",
    ".git/modules/m/config",
  ];
  for (const path of paths) await t.call("write_file", { path, content: "x" });
  assert.equal(asked.length, paths.length);
  assert.equal(await Deno.readTextFile(join(t.workspace, ".git/hooks/post-merge")), "x");
});

Deno.test("our own config, secrets and store are refused, whatever is approved or allowed", async () => {
  await using root = await scratchFolder({
    ".talaria/.env": "A_KEY=needle-needle",
    "talaria.yaml": "# needle",
    "a.txt": "needle",
  });
  const { approve, asked } = approver("always");

  for (const workspace of [root.path, join(root.path, ".talaria")]) {
    await using runtime = await createRuntime({
      workspace,
      home: join(root.path, ".talaria"),
      configFile: join(root.path, "talaria.yaml"),
      config: { approval: { always_allow: [".*"] } },
      approve,
    });
    await Deno.symlink(join(root.path, ".talaria/.env"), join(workspace, "link"));

    const paths = [
      ".talaria/.env",
      ".talaria/store.db",
      ".talaria/store.db-wal",
      ".talaria/runs/some-run/undo",
      ".talaria/plugins/x/mod.ts",
      ".talaria/approved_packages/owner/Python-acme",
      ".talaria/wheel_hashes/a.whl.sha256",
      "talaria.yaml",
    ];
    for (const path of ["link", ...paths.map((path) => join(root.path, path))]) {
      await assert.rejects(runtime.callTool("read_file", { path }), { code: "denied", message: /Talaria's own/ });
      await assert.rejects(runtime.callTool("write_file", { path, content: "" }), DENIED);
    }

    const found = await runtime.callTool("search_files", {
      pattern: "needle",
      file_glob: "**",
      output_mode: "files_only",
    });
    assert.deepEqual(found.files, workspace === root.path ? ["a.txt"] : []);
    await runtime.callTool("write_file", { path: "b.txt", content: "" });
  }
  assert.deepEqual(asked, []);
});

Deno.test("allow_paths opens a folder for reading or for writing, and always adds to it", async () => {
  await using outside = await scratchFolder({ "docs/a.txt": "a", "out/b.txt": "b", "c.txt": "c" });
  const [docs, out, other] = ["docs", "out", "c.txt"].map((name) => join(outside.path, name));
  const { approve, asked } = approver("deny", "always");
  await using t = await testRuntime({ config: { approval: { allow_paths: { read: [docs], write: [out] } } }, approve });

  await t.call("read_file", { path: join(docs, "a.txt") });
  await t.call("patch", { path: join(out, "b.txt"), old_string: "b", new_string: "c" });
  await assert.rejects(t.call("write_file", { path: join(docs, "a.txt"), content: "" }), DENIED);
  for (const content of ["1", "2"]) await t.call("write_file", { path: other, content });
  assert.equal(asked.length, 2);

  await using later = await createRuntime({ home: t.home, workspace: t.workspace });
  await later.callTool("write_file", { path: other, content: "3" });
  assert.equal(await Deno.readTextFile(other), "3");
});

Deno.test("under safe, the file process holds no right to write, and a path outside is denied unasked", async () => {
  await using outside = await scratchFolder({ "a.txt": "secret" });
  const { approve, asked } = approver("once");
  await using t = await testRuntime({ toolsets: ["safe", "file"], files: { "a.txt": "a" }, approve });

  await assert.rejects(t.call("read_file", { path: join(outside.path, "a.txt") }), DENIED);
  assert.equal((await t.call("read_file", { path: "a.txt" })).content, "a");

  const { command } = (await childrenOf(Deno.pid)).find(({ command }) => command.includes(t.workspace));
  // The process gives up FFI as soon as it has opened libc.
  assert.deepEqual([command.match(/--allow-\S+/g), asked], [[`--allow-read=${t.workspace}`, "--allow-ffi"], []]);
});

Deno.test("a workspace with a comma in its name grants nothing beside it", async () => {
  await using root = await scratchFolder({ "a,b/inside.txt": "in", "a/secret.txt": "secret" });
  await using files = openFiles(join(root.path, "a,b"));

  assert.equal((await files.read(join(root.path, "a,b/inside.txt"), { maxBytes: 9 })).size, 2);
  await assert.rejects(files.read(join(root.path, "a/secret.txt"), { maxBytes: 9 }), DENIED);
});

Deno.test("a home that is reached through a link, or has a comma in its name, is as private as any", async () => {
  await using root = await scratchFolder({ "a,b/notes": "needle", "a.txt": "needle" });
  await Deno.symlink("a,b", join(root.path, "link"));
  await using runtime = await createRuntime({ workspace: root.path, home: join(root.path, "link") });

  await assert.rejects(runtime.callTool("read_file", { path: "a,b/notes" }), DENIED);
  const { result } = await runtime.execute({
    language: "javascript",
    code: '(await tools.search_files({ pattern: "needle", output_mode: "files_only" })).files',
  });
  assert.deepEqual(result, ["a.txt"]);
});

Deno.test("Deno stops the file process even when no policy stands in front of it", async () => {
  await using root = await scratchFolder({ "work/.git/config": "", "work/home/.env": "", "outside.txt": "" });
  const workspace = join(root.path, "work");
  const file = { bytes: new Uint8Array(1) };

  await using files = openFiles(workspace);
  await files.write(join(workspace, "a"), file);
  await assert.rejects(files.read(join(root.path, "outside.txt"), { maxBytes: 9 }), DENIED);
  await assert.rejects(files.read(join(workspace, "home/.env"), { maxBytes: 9 }), DENIED);
  await assert.rejects(files.write(join(workspace, ".git/config"), file), DENIED);

  await using safeFiles = openFiles(workspace, { safe: true });
  await assert.rejects(safeFiles.write(join(workspace, "b"), file), DENIED);
});

Deno.test("a file process that was killed is replaced", async () => {
  await using t = await testRuntime({ files: { "a.txt": "a" } });
  await t.call("read_file", { path: "a.txt" });

  Deno.kill((await childrenOf(Deno.pid)).find(({ command }) => command.includes(t.workspace)).pid, "SIGKILL");
  await t.call("read_file", { path: "a.txt" }).catch((error) => assert.match(error.message, /killed by SIGKILL/));
  assert.equal((await t.call("read_file", { path: "a.txt" })).content, "a");
});

Deno.test("always on a folder is not saved, and opens nothing below it", async () => {
  await using outside = await scratchFolder({ "a.txt": "secret" });
  const { approve, asked } = approver("always", "deny");
  await using t = await testRuntime({ approve });

  for (const _time of [1, 2]) await t.call("list_files", { path: outside.path });
  await assert.rejects(t.call("read_file", { path: join(outside.path, "a.txt") }), DENIED);

  assert.equal(asked.length, 2);
  assert.match(t.notices[0].message, /not saved.*approval\.allow_paths\.read/);
  assert.equal(await exists(join(t.home, "config.yaml")), false);
});

Deno.test("a workspace that holds the user's home does not open its credentials and start-up files", () => {
  const realPath = (path) => path.replace(/\/\.zshrc$/, "/dotfiles/zshrc").replace(/\/keys\b/, "/.ssh");
  const protectedPaths = { home: "/home/me/.talaria", alsoPrivate: [], userHome: "/home/me", realPath };
  const expected = {
    "write ~/.bashrc": "ask",
    "write ~/.zshrc": "ask",
    "write ~/.ssh/authorized_keys": "ask",
    "read ~/.aws/credentials": "ask",
    "read ~/keys/config": "ask",
    "read ~/.bashrc": "allow",
    "read ~/.ssh/id_rsa.pub": "allow",
    "read ~/.kube/config": "allow",
    "write ~/project/.bashrc": "allow",
  };

  for (const workspace of ["/home/me", "/home", "/"]) {
    const pathPolicy = new PathPolicy(workspace, protectedPaths, { read: ["~/.kube"], write: [] });

    for (const [call, verdict] of Object.entries(expected)) {
      const [access, path] = call.split(" ");
      assert.equal(pathPolicy.judge({ path, access }).verdict, verdict, `${call} in ${workspace}`);
    }
  }
});

testFileBackend("confinedFiles", openFiles);

function openFiles(workspace, { safe = false } = {}) {
  const stack = new AsyncDisposableStack();
  const confinement = stack.use(new Confinement(SHARED_CACHE, stack.use(new Reaper())));
  const protectedPaths = { home: join(workspace, "home"), alsoPrivate: [], userHome: "/", realPath: (path) => path };

  const permissions = new PathPolicy(workspace, protectedPaths, { read: [], write: [] }).permissions({ safe });
  return {
    ...confinedFiles(confinement, fileProgram(permissions), { granted: [] }),
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}
