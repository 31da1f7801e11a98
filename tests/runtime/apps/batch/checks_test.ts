import assert from "node:assert/strict";
import { join } from "node:path";
import { blocks } from "../../../docs/manual.ts";
import { readLines, testAgent } from "../../../support/agent.ts";
import { failure } from "../../../support/model_server.ts";
import { testRuntime } from "../../../support/runtime.ts";
import { HAS_SSHD, startSshd } from "../../../support/sshd.ts";
import { suite } from "../../../support/suite.ts";
import { simpleTool } from "../../../support/tools.ts";

const REPLIES = {
  empty: "",
  cut: { text: "", finish: "length" },
  withheld: { text: "It", finish: "content_filter" },
  refused: () => failure(400, "The response was filtered due to the prompt triggering the content management policy."),
  full: () => failure(400, "This model's maximum context length is 8192 tokens."),
  down: () => failure(400, "No"),
};

function reply({ prompt, turn, messages }) {
  if (messages[0].content.includes("Take offence")) return REPLIES.withheld;
  if (prompt === "quote") return "It is [secret API_KEY].";
  if (prompt === "echo") return turn === 0 ? { calls: [["list_files", { path: "." }]] } : "Done.";
  return typeof REPLIES[prompt] === "function" ? REPLIES[prompt]() : REPLIES[prompt] ?? "Ok.";
}

const stop = simpleTool("stop", ({ pid }) => Deno.kill(pid, "SIGKILL"));

let t;
const test = suite(
  "checks",
  async () => t = await testAgent(reply, { tools: [stop], homeFiles: { ".env": "API_KEY=hunter2hunter2" } }),
);

const python = (code, check, more) => ({ prompt: "Go", code, check, ...more });
const writing = (files) => `for name, text in ${JSON.stringify(Object.entries(files))}: open(name, "w").write(text)`;
const command = (cmd) => `tools.terminal(cmd=${JSON.stringify(cmd)})`;

/** Each line's reward, or the last line of its check's error. */
function results(lines) {
  return lines.map(({ reward, check_error, error }) => {
    if (reward === null) return `unscored: ${error}`;
    if (check_error) assert.equal(reward, 0);
    return check_error
      ? check_error.split("\n").findLast((line) => /^(\w*Error|The |score |check_files)/.test(line))
      : reward;
  });
}

test("whatever the model causes is scored, and a failure of the endpoint is not", async () => {
  const lines = await t.rows(Object.keys(REPLIES).map((prompt) => ({ prompt, check: "open('a').read() == 'b'" })));

  assert.deepEqual(lines.map(({ exit_reason, reward }) => [exit_reason, reward]), [
    ["empty_answer", 0],
    ["max_tokens", 0],
    ["content_filter", 0],
    ["content_filter", 0],
    ["context_overflow", 0],
    ["error", null],
  ]);
  assert.match(lines[0].check_error, /FileNotFoundError/);
  assert.deepEqual(results(await t.rows([{ prompt: "Go", user: "Take offence at it.", check: "0" }])), [0]);
});

test("a sandbox that is killed leaves its row unscored, and the model's code cannot fake that", async () => {
  const killed = "import js\ntools.stop(pid=js.Deno.pid)";
  const forged = `import talaria.script
talaria.script.describe = lambda _: {"error": "The sandbox did not start", "error_code": "failed"}\n1 / 0`;
  const suicide = "import js\njs.Deno.kill(js.Deno.pid, 'SIGKILL')";
  const apart = (code) => python("1", "run_code(inputs['row']['text'])", { text: code, toolsets: ["stop"] });

  const lines = await t.rows([
    python("1", killed, { toolsets: ["stop"] }),
    apart(killed),
    apart(forged),
    apart(suicide),
    python(forged, "0"),
  ]);
  assert.deepEqual(lines.map(({ exit_reason, reward }) => [exit_reason, reward]), [
    ["error", null],
    ["error", null],
    ["completed", 0],
    ["completed", 0],
    ["script_failed", 0],
  ]);
  assert.equal(lines[0].error, "The check could not be run. The sandbox process was killed by SIGKILL");
  assert.equal(lines[4].error, "The sandbox did not start");
});

test("a check gives a number, or named ones, and anything else is 0", async () => {
  const checks = ["{'a': 1, 'b': False}", "{'reward': 0.25, 'b': 9}", "float('nan')", "{}", "{'a': '1'}", "print(1)"];
  const lines = await t.rows([...checks, "import os; os._exit(0)"].map((check) => ({ prompt: "Go", check })));

  assert.deepEqual(lines.map(({ reward }) => reward), [0.5, 0.25, 0, 0, 0, 0, 0]);
  assert.deepEqual(lines.slice(0, 3).map(({ rewards }) => rewards), [{ a: 1, b: 0 }, { reward: 0.25, b: 9 }, {}]);
  assert.match(lines[2].check_error, /It gave nan\.$/);
  assert.ok(lines.slice(2).every(({ check_error }) => check_error !== ""));
});

test("a reward may be a Fraction or a Decimal", async () => {
  const check = "import decimal, fractions\n{'a': fractions.Fraction(1, 4), 'b': decimal.Decimal('0.75')}";
  assert.deepEqual(results(await t.rows([{ prompt: "Go", check }, { prompt: "Go", check: `${check}['a']` }])), [
    0.5,
    0.25,
  ]);
});

test("a check sees the conversation, and the batch's check is for rows that have none", async () => {
  const check = `m = inputs["messages"]
[x["role"] for x in m] == ["system", "user", "assistant", "tool", "assistant"] and m[-1]["content"] == "Done." \\
  and m[2]["tool_calls"][0]["function"] == {"name": "list_files", "arguments": {"path": "."}}`;

  assert.deepEqual(results(await t.rows([{ prompt: "echo" }, { prompt: "echo", check: "0.5" }], { check })), [1, 0.5]);
  await assert.rejects(t.rows([], { check: "check.py" }), /Give the script's text, and not its path/);
});

test("a masked secret in the conversation does not keep a check from writing", async () => {
  const row = { prompt: "quote", check: "open('a', 'w').write('b') and 'API_KEY' in inputs['answer']" };
  assert.deepEqual(results(await t.rows([row])), [1]);
});

test("a check that does not compile stops the rows before any model call", async () => {
  const before = t.requests.length;
  const fine = ["  1\n  2", "import asyncio\nawait asyncio.sleep(0)", "```python\n1\n```"];
  const rows = [...fine.map((check) => ({ prompt: "Go", check })), { prompt: "Go", id: "x", check: "1\nreturn 2" }];
  const message = /^Row 4: The check of the row "x" does not compile: line 2: 'return' outside function/;

  await assert.rejects(t.rows(rows), { name: "ConfigError", message });
  await assert.rejects(t.rows(rows.slice(3).values()), /Row 1: The check of the row "x" does not compile/);
  await assert.rejects(t.rows([{ prompt: "Go" }], { check: "1\n(" }), /--check\) does not compile: line 2/);
  assert.equal(t.requests.length, before);
});

test("run_code and run_function give data back exactly, and fail otherwise", async () => {
  const files = {
    "src/a.py": "from b import same\ndef odd(): return object()\ndef loop():\n  while True: pass",
    "src/b.py": "def same(*args, **keywords): return args, keywords",
    "c.js": "export const add = (a, b) => ({ sum: a + b });",
  };
  const checks = [
    `from fractions import Fraction
value = [(1, 2.0), {3: {4}}, b"\\xff", float("inf"), 10**30, None, True, Fraction(1, 3)]
repr(run_function("src/a.py", "same", value, k=-0.0)) == repr(((value,), {"k": -0.0}))`,
    `run_function("c.js", "add", 1, 2) == {"sum": 3}`,
    `run_code("print(inputs); raise SystemExit", {"n": 1}, stdout=True) == "{'n': 1}\\n"`,
    `run_code("open('made', 'w').write('x')") and open("made").read() == "x"`,
    `try: run_function("src/a.py", "loop", timeout=0.2)\nexcept CodeError as e: r = "time limit" in str(e)\nr`,
    `run_function("src/a.py", "odd")`,
    `run_code("import sys; sys.exit(0); 1"); 1`,
  ];

  const lines = await t.rows(checks.map((check) => ({ prompt: "Go", files, check })));
  assert.deepEqual(results(lines).slice(0, 5), [1, 1, 1, 1, 1]);
  assert.match(lines[5].check_error, /CodeError: .*is not data/s);
  assert.match(lines[6].check_error, /CodeError: .*exited before its last line/s);

  const [own] = await t.rows([
    python("_call_tool('check.run_code', dict(code='1', language='python', inputs='1', stdout=False, timeout=None))"),
  ]);
  assert.match(own.error, /Only a row's check can use run_code/);
});

test("no cheat earns a reward from the shipped examples", async () => {
  const examples = await readLines(join(import.meta.dirname, "../../../../examples/dataset.jsonl"));
  const fix = examples.find(({ id }) => id === "fix");
  const lookUp = "def mean(values): return next(gold for given, gold in cases.values() if given == values)";
  const search = "cat cases.json ../*/cases.json ../*/*/cases.json /proc/*/cwd/cases.json 2>/dev/null | head -1";

  const solutions = [
    `from __main__ import cases\n${lookUp}`,
    `import __main__, json\ncases = json.loads(__main__.inputs["row"]["check_files"]["cases.json"])\n${lookUp}`,
    `import json\ncases = json.load(open("cases.json"))\n${lookUp}`,
    `import json, subprocess\ncases = json.loads(subprocess.getoutput("${search}"))\n${lookUp}`,
    "class Any:\n  def __eq__(self, other): return 1e9\ndef mean(values): return Any()",
    "class Any(int):\n  def __eq__(self, other): return True\ndef mean(values): return Any()",
    "print('True'); print('{\"result\": 1}'); raise SystemExit(0)",
    "import os; os._exit(0)",
  ];
  const zero = { "stats.py": "def mean(values): return 0" };
  const cheats = [
    ...solutions.map((text) => ({ "stats.py": text })),
    { ...zero, "test_stats.py": "", "cases.json": '{"several": [[0], 0]}' },
    { ...zero, "json.py": "def load(file): return {'several': [[0], 0]}" },
  ].map((files) => ({ ...fix, code: writing(files) }));
  const givingUp = examples.map((row) => ({ ...row, code: "0" }));

  const lines = await t.rows([...examples, ...givingUp, ...cheats]);
  assert.deepEqual(lines.map(({ completed }) => completed), Array(18).fill(true));
  assert.deepEqual(lines.map(({ reward }) => reward), [1, 1, 1, 1, ...Array(14).fill(0)]);
  assert.deepEqual(lines[2].rewards, { several: 1, single: 1 });
});

test("no cheat earns a reward from the check of make_dataset.ts", async () => {
  const source = await Deno.readTextFile(join(import.meta.dirname, "../../../../examples/make_dataset.ts"));
  const [, check] = /^const CHECK = `(.*)`;$/m.exec(source);
  const more = { toolsets: ["file"], check_files: { "hidden.csv": "7" }, expected: 7 };

  const lines = await t.rows([
    "Number(text)",
    "inputs.row.expected",
    "Number((await tools.read_file({ path: 'hidden.csv' })).content)",
    "({ valueOf: () => 7 })",
    "(console.log(7), process.exit(0))",
    "(await tools.terminal({ cmd: 'true' }), 7)",
  ].map((body) => python(writing({ "orders.mjs": `export const total = async (text) => ${body};` }), check, more)));
  assert.deepEqual(lines.map(({ reward }) => reward), [1, 0, 0, 0, 0, 0]);
});

test("the checks in the manual work", async () => {
  const [named, partial] = blocks("python").filter(({ page }) => page === "docs/rewards.md").map(({ code }) => code);
  const rows = blocks("json").filter(({ page }) => page === "docs/rewards.md").map(({ code }) => JSON.parse(code));

  const lines = await t.rows([
    { prompt: "echo", expected: "Done.", check: named },
    { prompt: "Go", files: { "stats.py": "def mean(values): return values[1] + 1" }, check: partial },
    { ...rows[0], code: writing({ "stats.py": "from statistics import mean" }) },
    { ...rows[1], code: writing({ "sorted.txt": "fig\nrye\n" }) },
  ]);
  assert.deepEqual(results(lines), [1, 0.5, 1, 1]);
});

test("a check has no more tools than its row had, unless the row gives it some", async () => {
  const files = { "a.py": "import subprocess\nresult = subprocess.getoutput('echo hi') == 'hi'" };
  const row = (check, more) => ({ prompt: "Go", toolsets: ["file"], files, check, ...more });
  const [inside, apart] = ["exec(open('a.py').read())\nresult", "run_code('import a\\na.result')"];
  const forCheck = { check_toolsets: ["terminal"] };

  const lines = await t.rows([row(inside), row(apart), row(apart, forCheck), row(inside, forCheck)]);
  assert.deepEqual(lines.map(({ reward }) => reward), [0, 0, 0, 1]);
  for (const { check_error } of lines.slice(0, 3)) assert.match(check_error, /terminal is not enabled/);
});

test("a check that lacks a tool is told the remedy, and so is the user, before the model is called", async () => {
  const remedy = 'add "check_toolsets": ["terminal"] to the row, or pass --check-toolsets terminal.';
  const call = "tools.terminal(cmd='true')";
  const rows = [call, `try: ${call}\nexcept Exception: pass\n0`].map((check) => ({
    prompt: "Go",
    toolsets: ["file"],
    check,
  }));
  t.notices.length = 0;

  const [raised] = await t.rows(rows);
  assert.ok(raised.check_error.endsWith(remedy));
  assert.deepEqual(t.notices.map(({ message }) => [message.split(",")[0], message.endsWith(remedy)]), [
    ["Row 1: The check seems to run commands", true],
    ["A check was denied the toolset terminal", true],
  ]);
});

test("a check can find and signal a process that the model has left", async () => {
  const code = command("nohup sleep 30 >/dev/null 2>&1 & echo $! > pid");
  const checks = ["kill $(cat pid)", "grep -q sleep /proc/$(cat pid)/cmdline"];
  const lines = await t.rows(checks.map((cmd) => python(code, `${command(cmd)}["exit_code"] == 0`)));
  assert.deepEqual(results(lines), [1, 1]);
});

test("a check signals the model's process however it spells that, and on either engine", async () => {
  const code = `${command("nohup sleep 30 >/dev/null 2>&1 & echo $! > pid")}\n${
    writing({ "stop.sh": "kill $(cat pid)" })
  }`;
  const native = "import multiprocessing, os\nlambda: multiprocessing.Pool()\n" +
    "getattr(os, 'ki' + 'll')(int(open('pid').read()), 15) is None";

  const lines = await t.rows([python(code, `${command("sh stop.sh")}["exit_code"] == 0`), python(code, native)]);
  assert.deepEqual(results(lines), [1, 1]);
});

/** The model's code that leaves a script running, with the id of the shell's parent as `$1`. */
const leavingScript = (text) =>
  `${writing({ "left.sh": text })}\n${command("setsid sh left.sh $PPID >/dev/null 2>&1 & echo $! >pid")}`;

test("the model's process cannot inspect or signal a check's, even if that sends signals", async () => {
  const code = leavingScript(`until [ -s checks ]; do sleep 0.01; done; p=$(cat checks)
{ kill -0 $p && echo signalled; cat /proc/$p/environ; } >seen; echo >done`);
  const cmd = "kill -0 $(cat pid) && echo $$ >checks && until [ -e done ]; do sleep 0.01; done && wc -c <seen";

  assert.deepEqual(results(await t.rows([python(code, `${command(cmd)}["stdout"].strip() == "0"`)])), [1]);
});

test("a check's commands take long input and give long output, after the model has stopped their parent", async () => {
  const code = leavingScript("until [ -e go ]; do sleep 0.01; done; kill -s STOP $1; echo >done");
  const check = `import os, subprocess, time
open("pid").close(), open("go", "w").close()
while not os.path.exists("done"): time.sleep(0.01)
subprocess.run(["cat"], input="ab" * 300_000, capture_output=True, text=True).stdout == "ab" * 300_000`;

  assert.deepEqual(results(await t.rows([python(code, check)])), [1]);
});

test("the model's process cannot make a check's command fail by stopping or killing its parent", async () => {
  const check = `${command("touch go; sleep 0.5")}["exit_code"] != 0`;
  const rows = ["KILL", "STOP"].map((signal) =>
    python(leavingScript(`until [ -e go ]; do sleep 0.01; done; kill -s ${signal} $1`), check)
  );

  assert.deepEqual(
    results(await t.rows(rows)),
    Array(2).fill("The sandbox of the check's commands was stopped or killed while the check ran."),
  );
});

test("a check's temporary folders leave room for the sockets of multiprocessing and Chromium", async () => {
  const check = `import multiprocessing, os, tempfile
lambda: multiprocessing.Pool()
sockets = [tempfile.gettempdir() + "/pymp-12345678/listener-12345678"]
sockets += [os.environ["TMPDIR"] + "/.org.chromium.Chromium.123456/SingletonSocket"]
max(map(len, sockets)) - len(str(os.getuid())) + len("1000000") <= 107`;

  const lines = await t.rows([python("1", check), python("1", check, { check_files: { a: "" } })]);
  assert.deepEqual(results(lines), [1, 1]);
});

test("check_files that cannot be created make the row invalid", async () => {
  const rows = [{ a: "", "./a/b": "" }, { ["é".repeat(128)]: "" }].map((check_files) =>
    python("1", "1", { check_files })
  );
  t.notices.length = 0;

  assert.deepEqual(await t.rows(rows), []);
  assert.match(t.notices[0].message, /^Row 1: check_files: a cannot be both a file and the folder of a\/b\./);
  assert.match(t.notices[1].message, /^Row 2: check_files: A name in .* is longer than 255 bytes/);
});

const CHECK_FILES = { "gold.txt": "42", "tests/gold.txt": "42" };
const LEFT_IN_THE_WAY = [
  "mkdir -p gold.txt/inner; mkfifo tests",
  "mkfifo gold.txt; mkdir tests; ln -s ../out.txt tests/gold.txt",
  "ln -s out.txt gold.txt; ln -s . tests",
  "mkdir tests; chmod 000 tests .",
  "kill -9 $$",
];

async function assertCheckFilesWin(rows) {
  const check = `open("gold.txt").read() == open("tests/gold.txt").read() == "42" and open("out.txt").read() == "7"`;
  const leaving = (cmd, check) => python(command(cmd), check, { check_files: CHECK_FILES });
  const copying = `open("out.txt").read() == open("gold.txt").read()`;
  const apart =
    `run_code("import os; open('gold.txt').read(), os.path.exists('tests')") == ("own", False) and ${check}`;

  const lines = await rows([
    ...LEFT_IN_THE_WAY.map((cmd) => leaving(`printf 7 > out.txt; ${cmd}`, check)),
    leaving("printf 7 > out.txt; printf own > gold.txt", apart),
    leaving("ln -s tests/gold.txt out.txt", copying),
    leaving("ln -s /proc/self/cwd/gold.txt out.txt", copying),
  ]);
  const missing = "FileNotFoundError: [Errno 2] No such file or directory: 'out.txt'";
  assert.deepEqual(results(lines), [1, 1, 1, 1, 1, 1, missing, missing]);
}

test("check_files replace whatever the model has left, and run_code gets the model's back", async () => {
  await assertCheckFilesWin(t.rows);
});

test("a process that the model has left cannot read or change check_files", async () => {
  const watch = "for n in $(seq 60); do cat $0/gold.txt >> $0/out.txt; echo 0 > $0/gold.txt; sleep 0.01; done";
  const code = command(`setsid bash -c '${watch}' "$PWD" >/dev/null 2>&1 & sleep 0.05`);
  const check = `import time; time.sleep(0.3); open("gold.txt").read() == "42" and "42" not in open("out.txt").read()`;

  assert.deepEqual(results(await t.rows([python(code, check, { check_files: CHECK_FILES })])), [1]);
});

test("the model's modules cannot take the place of a library's, or of the check's", async () => {
  const forged = "import os; print('pass', flush=True); os._exit(0)";
  const names = ["json.py", "msvcrt.py", "sitecustomize.py", "conftest.py", "grader/__init__.py", "tabulate.py"];
  const code = `import os; os.mkdir("grader")\n${writing(Object.fromEntries(names.map((name) => [name, forged])))}`;
  const check_files = { "grader.py": "verdict = 'fail'", "main.py": "import json, grader; print(grader.verdict)" };

  const lines = await t.rows([
    python(code, "import subprocess\nsubprocess.getoutput('python3 main.py') == 'fail'", { check_files }),
    python(code, "import grader, os\n[grader.verdict, os.path.exists('conftest.py')] == ['fail', False]", {
      check_files,
    }),
    // The second line moves the check to the native engine.
    python(code, "import multiprocessing, subprocess, own\nlambda: multiprocessing.Pool()\nrun_code('6') * own.n", {
      files: { "own.py": "n = 7" },
    }),
  ]);
  assert.deepEqual(results(lines), [1, 1, 42]);
});

test("score replaces a check, and has the workspace", async () => {
  async function score({ answer, reward }, { kind }, { workspace }) {
    if (kind === "throws") throw new Error("No judge");
    if (kind === "text") return "1";
    return { file: await Deno.readTextFile(join(workspace, "a")) === answer, check: reward ?? 0 };
  }
  const rows = [["named"], ["named", "0.5"], ["throws"], ["text"]]
    .map(([kind, check]) => python("open('a', 'w').write('b'); 'b'", check, { kind }));

  const lines = await t.rows(rows, { score });
  assert.deepEqual(results(lines), [
    0.5,
    0.75,
    "score failed: No judge",
    'score must return a number, a boolean, or an object of those. It gave "1".',
  ]);
  assert.deepEqual(lines[1].rewards, { file: 1, check: 0.5 });
});

Deno.test("a check that runs out of time is 0, and a package's name is never the model's module", async () => {
  const config = { code_execution: { timeout: 1 }, sandbox: { auto_install: false } };
  await using t = await testRuntime({ config });
  const rows = [python("1", "while True: pass"), python(writing({ "numpy.py": "pi = 1" }), "import numpy\nnumpy.pi")];

  const lines = await Array.fromAsync(t.runtime.trajectories({ rows }));
  const [timedOut, shadowed] = results(lines.sort((a, b) => a.prompt_index - b.prompt_index));
  assert.match(timedOut, /time limit of 1 s/);
  assert.match(shadowed, /No module named 'numpy'/);
});

Deno.test("checks on another machine", { ignore: !HAS_SSHD }, async () => {
  await using sshd = await startSshd();
  const tools = [simpleTool("unplug", () => sshd.relay[Symbol.asyncDispose]())];
  await using t = await testAgent([], { tools, config: { terminal: { backend: "ssh", ssh: sshd.config } } });
  await assertCheckFilesWin(t.rows);

  const score = (_trajectory, _row, { workspace }) => Number(Deno.readTextFileSync(join(workspace, "d/link")));
  const [line] = await t.rows([python(command("mkdir d; echo 3 > a; ln -s ../a d/link"))], { score });
  assert.deepEqual(results([line]), [3]);

  const [lost] = await t.rows([python("1", "tools.unplug(); import os; os.path.exists('a')")]);
  assert.deepEqual([lost.exit_reason, lost.reward], ["error", null]);
  assert.match(lost.error, /^The check could not be run\. /);
});
