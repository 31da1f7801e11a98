import assert from "node:assert/strict";
import { join } from "node:path";
import { testAgent } from "../../../support/agent.ts";
import { OTHER_DISK, scratchFolder, testRuntime } from "../../../support/runtime.ts";
import { apiClient, testServer } from "../../../support/server.ts";
import { denying, HAS_SYSTEM_PYTHON, IS_LINUX, ROOT, runProgram } from "./support.ts";

const test = (name, body) => Deno.test(name, { ignore: !IS_LINUX }, body);

const LOOK_AROUND = `import os, subprocess, tempfile
def sh(cmd, **more):
    try: return tools.terminal(cmd=cmd, **more)["stdout"]
    except ToolError as error: return error.code
def read(path):
    try: return open(path).read()
    except OSError as error: return type(error).__name__
temporary = tempfile.mkstemp()[1]
open(temporary, "w").write("temporary")
print([
    [sh(f"cat {path}") + read(path) for path in PATHS], sh("true", unconfined=True),
    sh(f"cat {temporary}; echo ' home' > ~/a; cat ~/a; echo own > /tmp/b; cat /tmp/b; python3 -c 'print(1)'"),
    sh("echo -n ~") == os.path.expanduser("~") != "${Deno.env.get("HOME")}",
])`;

const lookingAt = (paths) => `PATHS = ${JSON.stringify(paths)}\n${LOOK_AROUND}`;
const seen = (paths) =>
  `[[${paths.map(() => "'PermissionError'").join(", ")}], 'denied', 'temporary home\\nown\\n1\\n', True]\n`;

test("a batch row sees only its own folders, even when every call is approved", async () => {
  await using data = await scratchFolder({ "answers.jsonl": "42" });
  await using t = await testAgent([], { files: { "notes.txt": "the operator's" }, approve: () => "once" });
  const paths = [join(data.path, "answers.jsonl"), join(t.workspace, "notes.txt"), import.meta.filename];

  const siblings = '\nprint(sh("cat ../*/mine"))';
  const rows = [1, 2].map((n) => ({ prompt: "Look", code: lookingAt(paths) + siblings, files: { mine: `row ${n}` } }));
  const outputs = (await t.rows(rows)).map(({ conversations }) =>
    JSON.parse(/<tool_response>\n(.*)/.exec(conversations[3].value)[1]).content.output
  );
  assert.deepEqual(outputs.sort(), [1, 2].map((n) => `${seen(paths)}row ${n}\n`));
});

test("a further token sees only its own folders, and keeps its home", async () => {
  await using folders = await scratchFolder({ "a/file": "a's", "b/file": "b's" });
  const tokenOf = (
    name,
  ) => [name, {
    token: `token-of-team-${name}-0123456789`,
    toolsets: ["file", "terminal"],
    workspace: join(folders.path, name),
  }];
  const tokens = Object.fromEntries(["a", "b"].map(tokenOf));

  await using s = await testServer({ config: { server: { tokens } }, files: { "notes.txt": "the operator's" } });
  const [a, b] = Object.values(tokens).map(({ token }) => apiClient(s.url, token));
  const paths = [join(folders.path, "b/file"), join(s.workspace, "notes.txt")];

  const { output, error } = await a.python(lookingAt(paths));
  assert.deepEqual([error, output], [null, seen(paths)]);
  const look = 'tools.terminal(cmd="cat ~/a /tmp/b file")["stdout"]';
  assert.deepEqual([(await a.python(look)).result, (await b.python(look)).result], [" home\nown\na's", "b's"]);
});

Deno.test("with and without namespaces, each owner reads only its own temporary data, even if nothing asks", {
  ignore: !HAS_SYSTEM_PYTHON,
}, async () => {
  await using home = await scratchFolder();
  const program = ["run", "-A", "--config", join(ROOT, "deno.json"), join(import.meta.dirname, "owners_apart.ts")];
  const seen = await Promise.all(
    [[], denying("unshare")].map((prefix) => runProgram([...prefix, Deno.execPath(), ...program], { HOME: home.path })),
  );

  const own = (owner, ...more) => {
    const names = ["tempfile", "process", ...more].map((kind) => `${owner} ${kind}`);
    return { command: names, file: names };
  };
  const expected = {
    operator: own("operator", "output"),
    mcp: own("operator", "output"),
    ann: own("ann", "output", "mktemp"),
    bob: own("bob", "output"),
    team: own("team", "workspace"),
  };
  assert.deepEqual(seen, [expected, expected]);
});

test("rows stay hidden if TMPDIR is in the workspace, and leave nothing there", async () => {
  await using workspace = await scratchFolder({ "tmp/open": "needle" }, OTHER_DISK);
  await using stack = new AsyncDisposableStack();
  const earlier = Deno.env.get("TMPDIR");
  const home = stack.use(await scratchFolder()).path;

  Deno.env.set("TMPDIR", join(workspace.path, "tmp"));
  stack.defer(() => earlier === undefined ? Deno.env.delete("TMPDIR") : Deno.env.set("TMPDIR", earlier));
  {
    await using t = await testRuntime({ workspace: workspace.path, home });
    const grep = async () => (await t.call("terminal", { cmd: "grep -rl needle tmp" })).stdout;
    await grep();

    await using episode = await t.runtime.episode({ row: { prompt: "Go", files: { file: "needle" } } });
    const { messages } = await episode.step({ tool_calls: [{ name: "terminal", arguments: { cmd: "pwd" } }] });
    const path = join(JSON.parse(messages[0].content).stdout.trim(), "file");

    assert.deepEqual([path.startsWith(workspace.path), await grep()], [true, "tmp/open\n"]);
    await assert.rejects(t.call("read_file", { path }), { code: "denied", message: /another owner's/ });
    const { matches } = await t.call("search_files", { pattern: "needle" });
    assert.deepEqual(matches.map(({ path }) => path), ["tmp/open"]);
  }
  assert.deepEqual(Array.from(Deno.readDirSync(join(workspace.path, "tmp")), ({ name }) => name), ["open"]);
});

test("scripts and tokens follow a TMPDIR on another disk, and get their folders back if those are removed", async () => {
  await using disk = await scratchFolder({}, OTHER_DISK);
  const toolsets = ["file", "terminal", "code_execution"];
  const token = "token-of-the-team-0123456789";

  using stack = new DisposableStack();
  const earlier = Deno.env.get("TMPDIR");
  Deno.env.set("TMPDIR", disk.path);
  stack.defer(() => earlier === undefined ? Deno.env.delete("TMPDIR") : Deno.env.set("TMPDIR", earlier));

  await using t = await testServer({ config: { server: { tokens: { team: { token, toolsets } } } } });
  const root = join(disk.path, `talaria-${Deno.uid()}`);
  const code = `import tempfile
with tempfile.NamedTemporaryFile("w") as file:
    print("mine", file=file, flush=True)
    seen = tools.terminal(cmd=f"cat {file.name}")["stdout"]
[file.name.startswith("${root}/"), seen]`;

  for (const client of [t, apiClient(t.server.url, token)]) {
    assert.deepEqual((await client.python(code)).result, [true, "mine\n"]);
    await Deno.remove(root, { recursive: true });
    assert.deepEqual((await client.python(code)).result, [true, "mine\n"]);
  }
});
