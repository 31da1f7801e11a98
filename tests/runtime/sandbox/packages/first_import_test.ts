import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { buildWheel, hashOf, packageIndex } from "../../../support/package_index.ts";
import { scratchFolder, SHARED_CACHE, testRuntime, writeFiles } from "../../../support/runtime.ts";
import { testServer } from "../../../support/server.ts";
import { suite } from "../../../support/suite.ts";

const NATIVE = { tag: `py3-none-manylinux2014_${Deno.build.arch}.macosx_10_9_universal2` };
const withCode = (name, code) => ({ files: { [`${name}/__init__.py`]: code } });

const LAZY_IMPORTS = `
import contextlib, importlib
def needs():
  try:
    return importlib.import_module("natsort").VERSION
  except ImportError as error:
    raise ImportError("Install it.") from error
def _load():
  import colorama
def tries():
  with contextlib.suppress(ImportError):
    import colorama
  try:
    _load()
  except ImportError:
    return "without"`;

const WHEELS = [
  buildWheel("rich", "1", withCode("rich", LAZY_IMPORTS)),
  buildWheel("natsort", "1"),
  buildWheel("acme_extra", "1"),
  buildWheel("tabulate", "1"),
  buildWheel("tabulate", "2"),
  buildWheel("acme", "1"),
  buildWheel("tqdm", "1", withCode("tqdm", "try:\n  import colorama\nexcept ImportError:\n  colorama = None")),
  buildWheel("colorama", "1"),
  buildWheel("numpy", "1", {
    files: {
      "numpy/__init__.py": "CHANGES = []",
      "numpy/random.py": "import os\ndef seed():\n  global STATE\n  STATE = os.urandom(8).hex()\nseed()",
    },
  }),
  buildWheel("psutil", "1", withCode("psutil", "import sys\nassert sys.platform != 'emscripten'")),
  buildWheel("pandas", "1", { ...NATIVE, headers: ["Requires-Dist: numpy"] }),
  buildWheel("openpyxl", "1"),
];

let index, t, questions, answer;

/** The cache is shared, so the query keeps an earlier run of these tests from having resolved the same names. */
const settings = (more = {}) => ({
  ...more,
  sandbox: { python: { index_url: `${index.url}?${index.id}`, distribution_url: false }, ...more.sandbox },
});

const test = suite("packages on first import", async () => {
  await using stack = new AsyncDisposableStack();
  index = Object.assign(stack.use(packageIndex(WHEELS)), { id: crypto.randomUUID() });
  t = stack.use(await testRuntime({ config: settings(), approve: ({ reason }) => (questions.push(reason), answer) }));
  return stack.move();
}, { beforeEach: () => [questions, answer, index.requests.length] = [[], "once", 0] });

async function outcomeOf(code, options, talaria = t) {
  const { engine, result, error } = await talaria.python(code, options);
  assert.equal(error, null);
  return [engine, result];
}

test("a well-known one is installed without asking, and outside the time limit", async () => {
  const code = "import tabulate, tqdm, numpy\n[tabulate.VERSION, tqdm.colorama]";
  assert.deepEqual(await outcomeOf(code, { timeout: 1 }), ["wasm", ["2", null]]);

  assert.deepEqual(questions, []);
  assert.ok(!index.requests.includes("colorama"), "a package's optional import installs nothing");
});

test("an unknown name reaches no network, and fails alone", async () => {
  const { error } = await t.python("import secret_value");
  assert.match(error, /No module named 'secret_value'\n.*packages argument/);
  assert.deepEqual([index.requests, await outcomeOf("1 + 1")], [[], ["wasm", 2]]);
});

test("another one is named, and asks once", async () => {
  answer = "deny";
  const denied = await t.python("print('ran')", { packages: ["acme"] });
  assert.deepEqual([denied.error_code, denied.output, index.requests], ["denied", "", []]);

  answer = "once";
  const code = "import acme\nacme.VERSION";
  assert.deepEqual(await outcomeOf(code, { packages: ["Acme>=1"] }), ["wasm", "1"]);
  assert.deepEqual(await outcomeOf(`# /// script\n# dependencies = [\n#   "acme", # why\n# ]\n# ///\n${code}`), [
    "wasm",
    "1",
  ]);
  assert.deepEqual(await outcomeOf(`!pip install -q "acme>=1"\n${code}`), ["wasm", "1"]);

  assert.deepEqual(questions.map((reason) => /installs the Python package acme,/.test(reason)), [true, true]);
  assert.match((await t.python(code)).error, /No module named 'acme'/);
});

test("a notebook's pip line is understood in its usual spellings", async () => {
  const lines = [
    "\uFEFF%pip install -qU tabulate==1\r",
    "!{sys.executable} -m pip install --upgrade pip 'tabulate<2' 2>&1 | tail -1",
    "pip install tabulate==1 > /dev/null 2>&1  # tables",
  ];
  for (const line of lines) {
    assert.deepEqual(await outcomeOf(`${line}\nimport tabulate\ntabulate.VERSION`), ["wasm", "1"], line);
  }
  assert.match((await t.python("!pip install tabulate && ls")).error, /SyntaxError/);
});

test("a call of pip names packages, and is answered without running pip", async () => {
  const calls = [
    `subprocess.check_call([sys.executable, "-m", "pip", "install", "-q", "tabulate==1"])`,
    `for name in ["tabulate==1"]: subprocess.run([sys.executable, "-m", "pip", "install", name], check=True)`,
    `assert os.system("pip install 'tabulate<2' > /dev/null 2>&1") == 0`,
    `subprocess.run(f"{sys.executable} -m pip install tabulate==1", shell=True, check=True)`,
  ];
  // This would fail any pip that did run.
  const start = "import os, subprocess, sys\nos.environ['PIP_RETRIES'] = 'no number'\n";
  const scriptOf = (call) => `${start}${call}\nimport tabulate\ntabulate.VERSION`;

  for (const call of calls) assert.deepEqual(await outcomeOf(scriptOf(call)), ["wasm", "1"], call);
  assert.deepEqual(await outcomeOf(`import pandas\n${scriptOf(calls.join("\n"))}`), ["native", "1"]);

  const failing = `done = subprocess.run([sys.executable, "-m", "pip", "install", "tabulate==9"], capture_output=True)
[done.returncode, done.stderr.decode()[:31]]`;
  const failure = [1, "tabulate could not be installed"];
  assert.deepEqual(await outcomeOf(start + failing, { engine: "wasm" }), ["wasm", failure]);
  assert.deepEqual(await outcomeOf(`import pandas\n${start}${failing}`), ["native", failure]);
  assert.deepEqual(questions, []);
});

test("pip is left alone where it is not called, or installs for another Python", async () => {
  const code = `import subprocess, sys
print("Run pip install absent")  # subprocess.run(["pip", "install", "absent"])
def never():
  subprocess.run([".venv/bin/python", "-m", "pip", "install", "absent"])
  subprocess.run([sys.executable, "-m", "pip", "install", "--target", "absent", "absent"])
  import absent`;
  assert.deepEqual([await outcomeOf(code), questions, index.requests], [["wasm", null], [], []]);
});

test("a child that is started with sys.executable has the script's packages, and another Python has not", async () => {
  const code = `import subprocess, sys
check = "import tabulate, os; print(tabulate.VERSION)"
[subprocess.getoutput(f"{sys.executable} -c '{check}'"), subprocess.getoutput("echo $PYTHONPATH")]`;
  assert.deepEqual(await outcomeOf(code), ["native", ["2", ""]]);

  await writeFiles(t.workspace, { "child.py": "import natsort\nprint(natsort.VERSION)" });
  const runChild = "import subprocess, sys\nsubprocess.run([sys.executable, '-S', 'child.py']).returncode";
  const [plain, named] = [await t.python(runChild), await t.python(runChild, { packages: ["natsort"] })];

  assert.deepEqual([plain.engine, plain.result, named.engine, named.output], ["wasm", 1, "native", "1\n"]);
  assert.match(plain.stderr, /name it in the packages argument/);
});

test("what a library's function cannot do without is installed, and what it only tries is not", async () => {
  const code = "import rich\n[rich.needs(), rich.tries()]";
  assert.deepEqual(await outcomeOf(code), ["wasm", ["1", "without"]]);
  assert.deepEqual(await outcomeOf(`import pandas\n${code}`), ["native", ["1", "without"]]);
});

test("a session keeps its packages as it moves, and gets the optional ones that a later script uses", async () => {
  const session = "moving";
  await outcomeOf("import acme_extra, tabulate", { session, packages: ["acme-extra", "tabulate==1"] });
  const moved = await outcomeOf("import pandas\n[acme_extra.VERSION, tabulate.VERSION]", { session });
  assert.deepEqual(moved, ["native", ["1", "1"]]);

  const hasOpenpyxl = "import os, sys\nany(os.path.isdir(path + '/open' 'pyxl') for path in sys.path)";
  assert.deepEqual(await outcomeOf(hasOpenpyxl, { session }), ["native", false]);
  assert.deepEqual(await outcomeOf(`${hasOpenpyxl} or pandas.read_excel`, { session }), ["native", true]);
});

test("a named version is used, and one that cannot be had is never replaced by another", async () => {
  assert.deepEqual(await outcomeOf("import tabulate\ntabulate.VERSION", { packages: ["tabulate<2"] }), ["wasm", "1"]);

  const { error } = await t.python("import tabulate", { packages: ["tabulate==9"], engine: "wasm" });
  assert.match(error, /tabulate could not be installed. No wheel of tabulate that runs here fits/);

  assert.match((await t.python("import pytz")).error, /The index has no package named pytz. Check the name.$/);

  const unused = await t.python("1", { packages: ["absent"] });
  assert.deepEqual([unused.result, unused.engine], [1, "wasm"]);
  assert.match(unused.stderr, /absent could not be installed. The index has no package named absent/);
});

test("a run cannot name a file or a URL", async () => {
  for (const entry of ["/wheels/acme-1-py3-none-any.whl", "acme @ http://127.0.0.1:1/acme.whl", "-r x"]) {
    assert.equal((await t.python("1", { packages: [entry] })).error_code, "invalid_arguments", entry);
  }
  assert.deepEqual(questions, []);
});

test("one can be imported by a computed name, later in a session, and beside a folder of its name", async () => {
  await Deno.mkdir(join(t.workspace, "tabulate"));
  const computed = "import importlib\nimportlib.import_module('tabu' + 'late').VERSION";
  assert.deepEqual(await outcomeOf(computed), ["wasm", "2"]);
  assert.deepEqual(await outcomeOf(`import pandas\n${computed}`), ["native", "2"]);

  await t.python("n = 20", { session: "s" });
  assert.deepEqual(await outcomeOf("import tabulate\nn + int(tabulate.VERSION)", { session: "s" }), ["wasm", 22]);
  await Deno.remove(join(t.workspace, "tabulate"));
});

test("a module of the workspace comes before a package", async () => {
  await writeFiles(t.workspace, { "pandas.py": "VERSION = 'own'" });
  assert.deepEqual(await outcomeOf("import pandas\npandas.VERSION"), ["wasm", "own"]);
  await Deno.remove(join(t.workspace, "pandas.py"));
});

test("so does a folder of modules that has no __init__.py", async () => {
  await writeFiles(t.workspace, { "tabulate/own/rows.py": "VERSION = 'own'" });
  const code = "from tabulate.own import rows\nrows.VERSION";

  assert.deepEqual(await outcomeOf(code), ["wasm", "own"]);
  assert.deepEqual(await outcomeOf(`import pandas\n${code}`), ["native", "own"]);
  await Deno.remove(join(t.workspace, "tabulate"), { recursive: true });
});

test("a preloaded module is clean and newly seeded in each run, and the run can be replayed", async () => {
  const code = "import sys\nwas = 'numpy' in sys.modules\nimport numpy.random\nnumpy.CHANGES.append(1)\n" +
    "[was, numpy.CHANGES, numpy.random.STATE]";
  const [first, second] = [await t.python(code), await t.python(code)];

  assert.deepEqual(second.result.slice(0, 2), [true, [1]]);
  assert.notEqual(first.result[2], second.result[2]);
  assert.deepEqual((await t.runtime.runs.replay(first.run_id)).result, first.result);
  assert.deepEqual(await outcomeOf("import sys\n'nu' 'mpy' in sys.modules"), ["wasm", false]);
});

test("a run that wrote the module which imports one can be replayed", async () => {
  const run = await t.python("open('made.py', 'w').write('from tabulate import VERSION')\nimport made\nmade.VERSION");
  const replayed = await t.runtime.runs.replay(run.run_id);
  assert.deepEqual([run.result, replayed.result, replayed.error], ["2", "2", null]);
});

test("with no wheel for the sandbox, the script runs once, natively, without the machine's packages", async () => {
  const code = `print(tools.terminal(cmd="echo x >> count; cat count")["stdout"], end="")
import pandas, numpy, sys
[pandas.VERSION, [path for path in sys.path if path.endswith("-packages")]]`;
  const run = await t.python(code);

  assert.deepEqual([run.engine, run.output, run.result, run.error, questions], ["native", "x\n", ["1", []], null, []]);
  const { resumable, engine } = await t.runtime.runs.get(run.run_id);
  assert.deepEqual([resumable, engine], [false, "native"]);
  await assert.rejects(t.runtime.runs.replay(run.run_id), /on the native engine/);
});

test("the imports of workspace modules count, and so does a package that fails to import in the sandbox", async () => {
  await writeFiles(t.workspace, {
    "lib/report/__init__.py": "from . import tables",
    "lib/report/tables.py": "import pandas",
  });

  assert.deepEqual(await outcomeOf("import sys\nsys.path.insert(0, 'lib')\nimport report"), ["native", null]);
  assert.deepEqual(await outcomeOf("exec(open('lib/report/tables.py').read())"), ["native", null]);
  assert.deepEqual(await outcomeOf("open('new.py', 'w').write('x = 1\\nimport pandas')\nimport new"), ["native", null]);
  assert.deepEqual(await outcomeOf("import psutil"), ["native", null]);
  assert.deepEqual(await outcomeOf("'''\nimport pandas\n'''\n# import pandas\n1"), ["wasm", 1]);
});

test("an optional dependency is installed if the script uses it", async () => {
  const code = "import pandas, sys\nany(__import__('os').path.isdir(path + '/open' 'pyxl') for path in sys.path)";
  assert.deepEqual(await outcomeOf(code), ["native", false]);
  assert.deepEqual(await outcomeOf(`${code} or pandas.read_excel`), ["native", true]);
});

test("a native script cannot change an installed package", async () => {
  const { error } = await t.python("import pandas\nopen(pandas.__file__, 'a')");
  assert.match(error, /PermissionError|Read-only file system/);

  const [, path] = await outcomeOf("import pandas\npandas.__cached__");
  assert.ok(path.includes(`/${hashOf(WHEELS.at(-2).bytes)}/`) && existsSync(path), path);
  assert.ok(path.startsWith(join(Deno.realPathSync(SHARED_CACHE), "site-packages")), path);
});

test("a script that starts Python processes or pytest runs natively", async () => {
  const code =
    "from multiprocessing import Pool\ndef twice(n): return 2 * n\nwith Pool(2) as pool: out = pool.map(twice, [1, 2])\nout";
  assert.deepEqual(await outcomeOf(code), ["native", [2, 4]]);
  assert.deepEqual(await outcomeOf("def check():\n  pytest.main([])"), ["native", null]);
});

test("where it may not move the script stays in the sandbox, and its import says why", async () => {
  const cases = [
    [{ toolsets: ["file"] }, /native engine would be needed, but is not enabled: .* terminal tool/],
    [{ toolsets: ["safe"] }, /which safe rules out/],
    [{ config: settings({ terminal: { local: { sandbox: false } } }) }, /commands are not confined here/],
    [{ config: settings({ approval: { always_deny: ["\\.pem"] } }) }, /`\\.pem` in approval.always_deny may be about/],
  ];

  for (const [options, advice] of cases) {
    await using other = await testRuntime({ config: settings({ sandbox: { fork: false } }), ...options });
    const { engine, output, error } = await other.python("print(1)\nimport pandas");

    assert.deepEqual([engine, output], ["wasm", "1\n"]);
    assert.match(error, /pandas could not be installed. The index has no wheel of pandas/);
    assert.match(error, advice);
  }
  assert.match((await t.python("import pandas", { engine: "wasm" })).error, /Leave engine out/);
});

test("naming a package that the config gives as a file does not fetch it from the index", async () => {
  const { filename, bytes } = buildWheel("acme", "0.5");
  await writeFiles(t.workspace, { [filename]: bytes });
  const config = settings();
  config.sandbox.python.packages = [join(t.workspace, filename)];
  await using other = await testRuntime({ config });

  const code = "import acme\nacme.VERSION";
  assert.deepEqual([await outcomeOf(code, { packages: ["acme"] }, other), index.requests], [["wasm", "0.5"], []]);
});

test("a rule against native runs also holds for those that are chosen", async () => {
  const approval = { always_deny: ['^execute_code .*"engine":"native"'] };
  await using other = await testRuntime({ config: settings({ approval }) });

  assert.equal((await other.python("import pandas")).error_code, "denied");
  assert.equal((await other.call("execute_code", { code: "import pandas" })).error_code, "denied");
});

test("over HTTP a run waits for the approval of its packages, and then goes on", async () => {
  await using server = await testServer({ config: settings() });

  const run = await server.python("import acme, pandas\nacme.VERSION", { packages: ["acme"] });
  const [{ id, tool }] = await server.approvals();
  assert.deepEqual([run.status, tool], ["awaiting_approval", "packages.install"]);
  assert.equal((await server.post(`/v1/approvals/${id}`, { decision: "once" })).status, 200);

  const { status, engine, result } = await server.settled(run.run_id);
  assert.deepEqual([status, engine, result], ["success", "native", "1"]);
});

test("a script that has moved still sends its requests through the policy", async () => {
  const { engine, error } = await t.python(
    `import pandas, urllib.request\nurllib.request.urlopen("${index.url}/acme/")`,
  );

  assert.deepEqual([engine, index.requests], ["native", []]);
  assert.match(error, /security.allow_private_urls/);
});

test("a Python that the host does not trust or have unpacks wheels itself, in the commands' own cache", async () => {
  const wrapper = `#!/bin/bash
exec python3 -S -c "import sys; sys.implementation.cache_tag = 'other-1'
\${@: -1}"`;
  await using other = await testRuntime({
    files: { py: wrapper },
    config: settings({ code_execution: { native_python: "./py" } }),
  });
  await Deno.chmod(join(other.workspace, "py"), 0o755);

  const [engine, path] = await outcomeOf("import pandas\npandas.__file__", {}, other);
  assert.equal(engine, "native");
  assert.match(path, /\/commands\/xdg\/talaria\/site-packages\/other-1\/\w{64}\/pandas\/__init__.py$/);
});

test("a native script still gets its packages after they were deleted from the cache", async () => {
  await using cache = await scratchFolder();
  await using other = await testRuntime({ config: settings({ sandbox: { cache_dir: cache.path } }) });
  const run = () => outcomeOf("import natsort\nnatsort.VERSION", { engine: "native", packages: ["natsort"] }, other);

  assert.deepEqual(await run(), ["native", "1"]);
  await Deno.remove(join(cache.path, "site-packages"), { recursive: true });
  assert.deepEqual(await run(), ["native", "1"]);
});

test("an explicit native run keeps its Python's own packages, and gets a well-known one that it lacks", async () => {
  const venv = join(t.workspace, "venv");
  await new Deno.Command("python3", { args: ["-m", "venv", "--without-pip", venv] }).output();
  const [{ name: version }] = Deno.readDirSync(join(venv, "lib"));
  await writeFiles(join(venv, "lib", version, "site-packages"), { "tabulate.py": "VERSION = 'own'" });

  await using other = await testRuntime({
    config: settings({ code_execution: { native_python: join(venv, "bin/python") } }),
  });
  const code = "import tabulate, openpyxl\n[tabulate.VERSION, openpyxl.VERSION]";
  assert.deepEqual(await outcomeOf(code, { engine: "native" }, other), ["native", ["own", "1"]]);
  assert.deepEqual(await outcomeOf(code, { engine: "native", packages: ["tabulate"] }, other), ["native", ["2", "1"]]);
});
