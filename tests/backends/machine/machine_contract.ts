import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { buildWheel, packageIndex } from "../../support/package_index.ts";
import { eventually } from "../../support/processes.ts";
import { testRuntime } from "../../support/runtime.ts";
import { nativeContract } from "./native_contract.ts";
import { processContract } from "./process_contract.ts";
import { ptyContract } from "./pty_contract.ts";

/**
 * What must hold on every terminal backend, seen through the tools. `open()` gives a disposable with:
 * - `terminal`: the config's section, whose workspace is empty and whose home can be written to;
 * - `env`, if it needs any: more lines for `.env`;
 * - `lose()`, unless it is local: breaks the connection or destroys the container, as an accident would.
 */
export function machineContract(name, open, { ignore = false } = {}) {
  Deno.test({ name: `the ${name} backend keeps the contract`, ignore }, async ({ step }) => {
    await using fixture = await open();
    await using index = packageIndex([buildWheel("tabulate", "1")]);
    await using t = await testRuntime({
      homeFiles: { ".env": `PASSED=yes-it-was\nHELD_BACK_TOKEN=held-back\n${fixture.env ?? ""}` },
      config: {
        terminal: { ...fixture.terminal, env_passthrough: ["PASSED"] },
        approval: { always_deny: ["^read_file .*pem"] },
        sandbox: { python: { index_url: index.url, distribution_url: false } },
      },
      approve: () => "once",
    });

    const sh = (cmd, more) => t.call("terminal", { cmd, ...more });
    const out = async (cmd, more) => (await sh(cmd, more)).stdout;
    const workspace = (await out("pwd")).trim();

    for (const [behaviour, check] of Object.entries(BEHAVIOURS)) {
      await step(behaviour, () => check({ ...t, sh, out, fixture, remoteWorkspace: workspace }));
      await sh(`cd '${workspace}'`);
    }
  });
}

const ODD_NAMES = [
  "a b",
  "-rf",
  "$(touch hit)",
  "`touch hit`",
  "it's",
  'a"b',
  "a\nb",
  "*",
  "a\\n",
  "; touch hit",
  "雪 é",
  "%s",
];

const isRunning = async ({ out }, pid) => await out(`grep -qs ') [^Z]' /proc/${pid}/stat && echo yes`) === "yes\n";

const BEHAVIOURS = {
  async "a project's secrets are masked, and a search obeys the rules for reading"({ sh, call, runtime }) {
    await sh("mkdir app && for name in .env a.pem; do echo KEY=made-up-$((6 * 7)) > app/$name; done");
    assert.equal(runtime.mask((await sh("grep -rh KEY app")).stdout), "KEY=[secret KEY]\n".repeat(2));

    await sh("for file in app/.e*; do echo KEY=made-up-$((7 * 7)) > $file; done");
    const { matches, skipped } = await call("search_files", { pattern: "KEY", path: "app", file_glob: "*" });
    assert.deepEqual(runtime.mask(matches), [{ path: "app/.env", line: 1, content: "KEY=[secret KEY]" }]);
    assert.equal(skipped.unreadable, 1);
    await sh("rm -r app");
  },

  async "gives both streams and the exit code"({ sh }) {
    const ending = async (cmd) => Object.values(await sh(cmd)).slice(0, 3);

    assert.deepEqual(await ending("printf out; printf err >&2; exit 7"), ["out", "err", 7]);
    assert.deepEqual(await ending("kill -TERM $$"), ["", "", 143]);
    assert.equal((await ending("no-such-program"))[2], 127);
  },

  async "carries input to its end, and any bytes both ways"({ out }) {
    const bytes = Array.from({ length: 256 }, (_, byte) => String.fromCharCode(byte < 128 ? byte : 0xdc00 + byte));
    const stdin = bytes.join("").repeat(1200);

    assert.equal(await out("wc -c", { stdin: "雪\n" }).then(Number), 4);
    assert.equal(await out("cat"), "");
    assert.ok(await out("cat", { stdin, raw: true }) === stdin);
  },

  async "passes on only the secrets that are named"({ out }) {
    assert.equal(await out('echo "$PASSED ${HELD_BACK_TOKEN-unset}"'), "yes-it-was unset\n");
  },

  async "carries the folder and the variables over, and file tools stay in the workspace"(t) {
    await t.sh("mkdir -p deep && cd deep && export COLOUR='dark red'");
    await t.call("write_file", { path: "top.txt", content: "top" });

    assert.equal(await t.out('echo "$PWD $COLOUR"; cat ../top.txt'), `${t.remoteWorkspace}/deep dark red\ntop`);
    await t.sh("rmdir ../deep");
    await assert.rejects(t.sh("pwd"), { code: "not_found", message: /has gone/ });
    assert.equal(await t.out("pwd"), `${t.remoteWorkspace}\n`);
  },

  async "writes a here-document exactly"({ sh, call }) {
    assert.equal((await sh("cat > h.txt <<'END'\nhi\nEND")).exit_code, 0);
    assert.equal((await call("read_file", { path: "h.txt" })).content, "hi\n");
  },

  async "keeps odd file names as text"({ call, out }) {
    await Promise.all(ODD_NAMES.map((name) => call("write_file", { path: `odd/${name}`, content: `is ${name}` })));

    const contents = await Promise.all(ODD_NAMES.map((name) => call("read_file", { path: `odd/${name}` })));
    assert.deepEqual(contents.map(({ content }) => content), ODD_NAMES.map((name) => `is ${name}`));

    const paths = ODD_NAMES.map((name) => `odd/${name}`).sort();
    assert.deepEqual((await call("list_files", { path: "odd" })).entries.map(({ path }) => path), paths);
    assert.deepEqual(
      (await call("search_files", { pattern: "^is", path: "odd", output_mode: "files_only" })).files.sort(),
      paths,
    );
    assert.equal(await out("ls hit odd/hit ~/hit /hit"), "");
  },

  async "patches and searches, and says what is missing"({ call, out }) {
    await out("mkdir -p src && printf 'a = 1\\nb = 22\\n' > src/m.py && chmod 755 src/m.py");
    await call("patch", { path: "src/m.py", old_string: "a = 1", new_string: "a = 333" });

    const { matches } = await call("search_files", { pattern: String.raw`\d{3}`, path: "src" });
    assert.deepEqual(matches, [{ path: "src/m.py", line: 1, content: "a = 333" }]);
    assert.equal(await out("stat -c %a src/m.py"), "755\n");
    await assert.rejects(call("read_file", { path: "src/n.py" }), { code: "not_found", message: /src\/m.py/ });
  },

  async "really ends a command at its timeout, with all that it started"(t) {
    const cmd = "(trap '' TERM HUP; sleep 300) & echo $! > pids; timeout 400 sleep 300 & echo $! $$ >> pids; wait";

    // On a slow backend, a short timeout could come before the command had started.
    let pids = [];
    for (let timeout = 1; pids.length < 3; timeout *= 2) {
      await assert.rejects(t.sh(cmd, { timeout }), { code: "timeout" });
      pids = (await t.out("cat pids")).match(/\d+/g) ?? [];
    }
    for (const pid of pids) await eventually(async () => !await isRunning(t, pid), `${pid} has ended`);
  },

  async "runs calls side by side, more than a server has channels for"({ out }) {
    const met = [
      out("touch left; until [ -e right ]; do sleep 0.1; done; echo 0"),
      out("until [ -e left ]; do sleep 0.1; done; touch right; echo 1"),
    ];
    const many = Array.from({ length: 14 }, (_, n) => out(`sleep 0.2; echo ${n + 2}`));

    assert.deepEqual((await Promise.all([...met, ...many])).map(Number), Array.from({ length: 16 }, (_, n) => n));
  },

  "keeps background processes": processContract,
  "gives a command a terminal, or says why not": ptyContract,

  // These come late. The large file makes each later spawn slow, and an idle template spends seconds on its warm-up.
  async "moves a binary file of 50 MB there and back"({ call, out }) {
    const bytes = new Uint8Array(50_000_000);
    for (let at = 0; at < bytes.length; at += 997) bytes[at] = at % 251;
    const digest = hash("sha256", bytes);

    // Base64 of it all would not fit in one call.
    await call("write_file", { path: "part", content: bytes.subarray(0, 45_000_000).toBase64(), encoding: "base64" });
    await call("write_file", { path: "rest", content: bytes.subarray(45_000_000).toBase64(), encoding: "base64" });
    assert.equal(await out("cat part rest > big; sha256sum < big"), `${digest}  -\n`);

    const read = (offset) => call("read_file", { path: "big", encoding: "base64", offset, limit: 25_000_000 });
    const halves = [await read(1), await read(25_000_001)];
    bytes.fill(0);
    halves.forEach(({ content }, index) => bytes.set(Uint8Array.fromBase64(content), index * 25_000_000));
    assert.deepEqual([hash("sha256", bytes), halves[0].file_size], [digest, 50_000_000]);
    await out("rm part rest big");
  },

  async "means its own home by ~"({ call, out, python }) {
    const name = `.probe-${crypto.randomUUID()}`;
    await call("write_file", { path: `~/${name}`, content: "x" });

    assert.equal((await python(`import os\nopen(os.path.expanduser("~/${name}")).read()`)).result, "x");
    assert.equal(await out(`cat ~/${name}; rm ~/${name}`), "x");
  },

  async "gives a script's open() the same files"({ python, out, remoteWorkspace }) {
    const { result, error } = await python(`
import os, pathlib
os.makedirs("py/in")
pathlib.Path("py/in/a").write_text("one\\n")
with open("py/in/a", "a") as file: file.write("two\\n")
os.rename("py/in/a", "py/b")
tools.terminal(cmd="echo three >> py/b")
os.utime("py/b", (1000, 2000))
[os.getcwd(), open("py/b").read(), sorted(os.listdir("py")), os.path.exists("py/in/a")]`);

    assert.deepEqual([error, result], [null, [remoteWorkspace, "one\ntwo\nthree\n", ["b", "in"], false]]);
    assert.equal(await out("cat py/b; stat -c %Y py/b"), "one\ntwo\nthree\n2000\n");
  },

  async "returns at once from a detached job, which ends with its run"(t) {
    const { result } = await t.js('(await tools.terminal({ cmd: "sleep 300 & echo $!", timeout: 100 })).stdout');

    assert.match(result, /^\d+\n$/);
    await eventually(async () => !await isRunning(t, Number(result)), "the job has ended");
  },

  "runs native scripts, or says why not": nativeContract,

  async "tells of a call that was lost, runs it no second time, and goes on"(t) {
    if (!t.fixture.lose) return assert.equal(t.fixture.terminal.backend, "local");

    const lost = assert.rejects(t.sh("echo ran >> count; sleep 300"), { code: "outcome_unknown" });
    await eventually(async () => await t.out("cat count") === "ran\n", "the command has begun");
    await t.fixture.lose();
    await lost;

    // A call that is made before the loss has been noticed everywhere may be lost too.
    const back = () => t.out("cat count").catch((error) => assert.equal(error.code, "outcome_unknown"));
    assert.equal(await eventually(back, "the backend is back"), "ran\n");
    assert.equal((await t.call("read_file", { path: "count" })).content, "ran\n");
  },
};
