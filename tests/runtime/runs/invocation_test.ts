/** What `talaria run FILE` gives a script besides its text: its own path, and a stdin. */

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { defineTool, z } from "../../../mod.ts";
import { INVOCATION } from "../../../runtime/runs/invocation.ts";
import { partReader } from "../../../runtime/runs/stdin.ts";
import { scratchFolder, testRuntime, writeFiles } from "../../support/runtime.ts";

const TEXT = Buffer.from("\uFEFFa,é\r\n\n12345678901234567890 😀\0\nlast");
const BYTES = Buffer.concat([Buffer.from(Array.from({ length: 70_000 }, (_, at) => at * 7)), TEXT]);

const PYTHON_READERS = [
  "import fileinput; print(ascii([input('? '), sys.stdin.readline(), list(fileinput.input()), sys.stdin.read()]))",
  "print(ascii(open(0).read()))",
  "print(ascii(open('/dev/stdin', 'rb').read()))",
  "import subprocess; print(os.read(os.dup(0), 4), flush=True); subprocess.run(['cksum'], stdin=sys.stdin)",
];
const PYTHON_DIGEST = "import zlib; print(zlib.crc32(sys.stdin.buffer.read()))";

const JS_READERS = [
  "console.log(JSON.stringify(require('fs').readFileSync('/dev/stdin', 'utf8')))",
  "require('readline').createInterface({ input: process.stdin }).on('line', (l) => console.log(JSON.stringify(l)))",
];
const JS_DIGESTS = [
  "console.log(require('crypto').createHash('md5').update(require('fs').readFileSync(0)).digest('hex'))",
  `const hash = require('crypto').createHash('md5');
   (async () => { for await (const chunk of process.stdin) hash.update(chunk); console.log(hash.digest('hex')); })()`,
];

/** Gives the bytes in short pieces. If it `staysOpen`, it then waits for ever. */
function pipeOf(bytes, { staysOpen = false } = {}) {
  const pipe = {
    reads: 0,
    read(buffer) {
      const piece = bytes.subarray(0, 30_001);
      bytes = bytes.subarray(piece.length);
      buffer.set(piece);
      pipe.reads++;
      return piece.length === 0 && staysOpen ? new Promise(() => {}) : Promise.resolve(piece.length || null);
    },
  };
  return pipe;
}

Deno.test("a script that is run from a shell", async ({ step }) => {
  let onPause = () => {};
  let decision = "once";
  const asked = [];
  const pause = defineTool({
    name: "pause",
    description: "Calls the test.",
    input: z.object({}),
    effects: [],
    run: () => onPause(),
  });
  const approve = (request) =>
    request.tool === "execute_code" ? "once" : (asked.push(request.arguments.path), decision);
  await using t = await testRuntime({ tools: [pause], approve });

  async function run(file, code, { stdin, ...options } = {}) {
    const path = file.startsWith("/") ? file : join(t.workspace, file);
    const language = file.endsWith(".py") ? "python" : "javascript";
    await writeFiles("/", { [path]: code });
    return t.runtime.execute({
      code,
      language,
      ...options,
      [INVOCATION]: { path, readStdin: stdin && partReader(stdin) },
    });
  }

  async function assertLikeReal(file, code, input = Buffer.of()) {
    const isPython = file.endsWith(".py");
    const runs = [];
    for (const engine of isPython ? ["wasm", "native"] : ["wasm"]) {
      runs.push(await run(file, code, { engine, stdin: pipeOf(input) }));
    }

    // A child's stdin would be a socket, which `/dev/stdin` cannot open.
    const command = [...isPython ? ["python3", "-B", "-X", "utf8"] : ["node"], join(t.workspace, file)];
    const real = spawnSync("sh", ["-c", 'cat | "$@"', "sh", ...command], { cwd: t.workspace, input, encoding: "utf8" });
    assert.equal(real.stderr, "");
    for (const { output, error, engine } of runs) {
      assert.deepEqual([engine, error, output], [engine, null, real.stdout]);
    }
  }

  await step("has its own path and modules, and none is taken for a package", async () => {
    await writeFiles(t.workspace, {
      "scripts/yaml.py": "import parts.inner\nNAME = parts.inner.__file__",
      "scripts/parts/inner.py": "",
      "scripts/both.py": "",
      "both.py": "",
      "scripts/lib.cjs": "module.exports = __filename",
      "lib.cjs": "module.exports = __filename",
    });
    const python = "import both, os, sys, yaml\nprint(__file__, sys.argv, os.getcwd(), yaml.NAME, both.__file__)";

    await assertLikeReal("scripts/job.py", python);
    await assertLikeReal("scripts/job.cjs", "console.log(__filename, __dirname, process.cwd(), require('./lib.cjs'))");
    await assertLikeReal(
      "scripts/job.mjs",
      "import l from './lib.cjs'; console.log(import.meta.url, process.argv[1], l)",
    );
    await assert.rejects(Deno.stat(join(t.workspace, "scripts/__pycache__")));
  });

  await step("imports from the workspace too, and is asked only about modules that exist outside it", async () => {
    await using outside = await scratchFolder({ "yaml.py": "X = 1", "beside.js": "module.exports = 1" });
    await writeFiles(t.workspace, {
      "shared.py": "X = 2",
      "shared.js": "module.exports = 2",
      "node_modules/own/index.js": "module.exports = 3",
    });

    for (const [folder, engine] of [["scripts", "wasm"], [outside.path, "wasm"], [outside.path, "native"]]) {
      assert.equal((await run(`${folder}/a.py`, "import shared\nshared.X", { engine })).result, 2);
      assert.deepEqual((await run(`${folder}/a.js`, "[require('./shared'), require('own')]")).result, [2, 3]);
    }
    assert.deepEqual(asked, []);

    const importSiblings = async () => [
      await run(`${outside.path}/a.py`, "import yaml\nyaml.X"),
      await run(`${outside.path}/a.js`, "require('./beside')"),
    ];
    assert.deepEqual((await importSiblings()).map(({ result }) => result), [1, 1]);
    assert.deepEqual(asked, [`${outside.path}/yaml.py`, `${outside.path}/beside.js`]);

    decision = "deny";
    const [python, js] = await importSiblings();
    assert.match(python.error, /ImportError: The script may not read .*yaml\.py/);
    assert.match(js.error, /EACCES.*beside\.js/);
  });

  await step("reads its stdin as Python and Node do", async () => {
    for (const code of PYTHON_READERS) await assertLikeReal("a.py", `import os, sys\n${code}`, TEXT);
    await assertLikeReal("a.py", `import sys\n${PYTHON_DIGEST}`, BYTES);
    for (const code of JS_READERS) await assertLikeReal("a.cjs", code, TEXT);
    for (const code of JS_DIGESTS) await assertLikeReal("a.cjs", code, BYTES);
  });

  await step("leaves a stdin alone that it does not read", async () => {
    const stdin = pipeOf(TEXT);
    const python = "import os, sys\nos.dup(sys.stdin.fileno())\nos.system('true')\nsys.stdin.isatty()";

    for (const engine of ["wasm", "native"]) assert.equal((await run("a.py", python, { engine, stdin })).result, false);
    assert.equal((await run("a.js", "process.stdin.fd", { stdin })).result, 0);
    assert.equal(stdin.reads, 0);
  });

  await step("ends although its stdin stays open", async () => {
    const open = () => pipeOf(Buffer.from("one\n"), { staysOpen: true });
    const js = `const lines = require("readline").createInterface({ input: process.stdin });
      lines.on("line", (line) => { console.log(line); setTimeout(() => lines.close(), 1); })`;

    assert.equal((await run("a.py", "input()", { engine: "native", stdin: open() })).result, "one");
    const { status, output, run_id } = await run("a.js", js, { stdin: open() });
    assert.deepEqual([status, output], ["success", "one\n"]);
    assert.equal((await t.runtime.runs.replay(run_id)).output, "one\n");
  });

  await step("is resumed and replayed with the same path and input, or fails if that was never read", async () => {
    async function resumed(code) {
      const stop = new AbortController();
      onPause = () => stop.abort();
      const { run_id, status } = await run("scripts/a.py", code, { stdin: pipeOf(TEXT), signal: stop.signal });

      assert.equal(status, "interrupted");
      onPause = () => {};
      return t.runtime.runs.resume(run_id);
    }

    const { result, run_id } = await resumed(
      "import sys\nfirst = input()\ntools.pause()\n[__file__, first + '\\n' + sys.stdin.read()]",
    );
    assert.deepEqual(result, [join(t.workspace, "scripts/a.py"), TEXT.toString()]);
    assert.deepEqual((await t.runtime.runs.replay(run_id)).result, result);
    assert.match((await resumed("tools.pause()\ninput()")).error, /more of its stdin than the journal has/);
  });

  await step("fails if its stdin does, even if it catches errors", async () => {
    const stdin = { read: () => Promise.reject(new Error("Is a directory")) };
    assert.match((await run("a.py", "try: input()\nexcept BaseException: pass", { stdin })).error, /Is a directory/);
  });
});

Deno.test("a stdin may have 64 MiB", async () => {
  const readPart = partReader({ read: (buffer) => Promise.resolve(buffer.length) });
  let bytes = 0;

  await assert.rejects(async () => {
    while (true) bytes += (await readPart()).data.length;
  }, { code: "limit_exceeded", message: /larger than 64 MiB/ });
  assert.ok(bytes > 56 * 2 ** 20 && bytes <= 64 * 2 ** 20);
});
