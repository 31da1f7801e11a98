import assert from "node:assert/strict";
import { basename } from "node:path";
import { buildWheel, packageIndex } from "../../../support/package_index.ts";
import { realWheels } from "../../../support/real_wheels.ts";
import { testRuntime } from "../../../support/runtime.ts";

const REAL_WHEELS = await realWheels({ "python-dateutil": "2.9.0.post0", six: "1.17.0" });

/** A wasm shared library whose one function, `answer`, returns 42. */
const COMPILED_LIBRARY = Uint8Array.fromHex([
  "0061736d01000000", // Header.
  "000f0864796c696e6b2e30010400000000", // dylink.0: it needs no memory and no table.
  "0105016000017f03020100", // One function, which returns an i32.
  "070a0106616e737765720000", // Its export.
  "0a06010400412a0b", // Its code.
].join(""));

/** One that names `libanswer.so` as needed, and exports that library's `answer` as `relay`. */
const DEPENDENT_LIBRARY = Uint8Array.fromHex([
  "0061736d01000000", // Header.
  "001f0864796c696e6b2e30010400000000020e010c6c6962616e737765722e736f", // dylink.0, with what it needs.
  "0105016000017f", // One type.
  "020e0103656e7606616e737765720000", // The import.
  "03020100", // One function.
  "0709010572656c61790001", // Its export.
  "0a0601040010000b", // Its code.
].join(""));

Deno.test("configured packages", { ignore: !REAL_WHEELS }, async (test) => {
  const wheels = REAL_WHEELS.map((path) => ({ filename: basename(path), bytes: Deno.readFileSync(path) }));
  await using index = packageIndex(wheels);
  // The cache is shared, and an earlier run of this test must not have resolved the same list.
  const packages = ["python-dateutil>=2.8", `notes!=${Date.now()}`];
  const python = { packages, index_url: index.url, distribution_url: false };
  await using talaria = await testRuntime({ config: { sandbox: { python } } });

  async function resultOf(code) {
    const { result, error } = await talaria.python(code);
    assert.equal(error, null);
    return result;
  }

  await test.step("fail only their own import while they are missing, and are tried again by the next run", async () => {
    assert.equal(await resultOf("1 + 1"), 2);
    assert.equal(await resultOf("import dateutil; dateutil.__name__"), "dateutil");

    const { error } = await talaria.python("import notes");
    assert.match(error, /No module named 'notes'\nnotes could not be installed. The index has no package named notes/);

    const files = {
      "notes/data.txt": "kept",
      "notes-1.0.data/purelib/moved.py": "X = 1",
      "notes/native.so": "ELF",
      "notes/answer.so": COMPILED_LIBRARY,
      "notes/relay.so": DEPENDENT_LIBRARY,
    };
    wheels.push(
      buildWheel("notes", "1.0", { files, headers: ["Requires-Dist: libanswer"] }),
      buildWheel("libanswer", "1", { files: { "libanswer.so": COMPILED_LIBRARY } }),
    );
    assert.equal(await resultOf("import notes; notes.VERSION"), "1.0");
  });

  await test.step("import from bytecode, with their dependencies, data and metadata", async () => {
    const result = await resultOf(`
import sys
compiled = []
sys.addaudithook(lambda event, args: event == "compile" and "site-packages" in str(args[1]) and compiled.append(args[1]))
import moved
from dateutil import parser
from importlib import metadata, resources
[parser.parse("3 March 2024").isoformat(), metadata.version("six"), resources.read_text("notes", "data.txt"), compiled]`);

    assert.deepEqual(result, ["2024-03-03T00:00:00", "1.17.0", "kept", []]);
  });

  await test.step("have compiled libraries that work run after run", async () => {
    const code = "import ctypes, notes; ctypes.CDLL(notes.__path__[0] + '/answer.so').answer()";
    assert.deepEqual([await resultOf(code), await resultOf(code)], [42, 42]);
  });

  await test.step("find a shared library at the top of another package, where Pyodide's distribution has them", async () => {
    assert.equal(await resultOf("import ctypes, notes; ctypes.CDLL(notes.__path__[0] + '/relay.so').relay()"), 42);
  });

  await test.step("show nothing of what an earlier run did to them", async () => {
    const refusals = await resultOf(`
import notes, os
notes.VERSION = "changed"
path, refusals = notes.__file__, 0
for change in (lambda: open(path, "w"), lambda: open(path + "x", "w"), lambda: os.remove(path), lambda: os.chmod(path, 0o777)):
    try:
        change()
    except OSError:
        refusals += 1
refusals`);

    assert.equal(refusals, 4);
    const after = await resultOf("import notes; [notes.VERSION, open(notes.__file__).read()]");
    assert.deepEqual(after, ["1.0", 'VERSION = "1.0"\n']);
  });
});

Deno.test("a missing import is a plain ModuleNotFoundError, with a note on how to enable it", async () => {
  await using talaria = await testRuntime({ config: { sandbox: { auto_install: false } } });

  const { result } = await talaria.python(`
import importlib.util
try:
    import acme
except ImportError as error:
    caught = [type(error) is ModuleNotFoundError, str(error), error.name, importlib.util.find_spec("acme")]
caught`);
  assert.deepEqual(result, [true, "No module named 'acme'", "acme", null]);

  assert.match(
    (await talaria.python("import acme")).error,
    /'acme'\nIf it is a published package, .* packages argument/,
  );
  assert.match(
    (await talaria.python("from PIL import Image")).error,
    /'PIL'\nTo install it, name "pillow" in the packages/,
  );
});
