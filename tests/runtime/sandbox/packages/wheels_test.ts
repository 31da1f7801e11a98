import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { zipSync } from "fflate";
import { Locks } from "../../../../runtime/lib/locks.ts";
import { packageFile } from "../../../../runtime/process/deno_command.ts";
import { normalizeName } from "../../../../runtime/sandbox/packages/names.ts";
import { nativeTarget, sandboxTarget } from "../../../../runtime/sandbox/packages/target.ts";
import { readWheelName } from "../../../../runtime/sandbox/packages/wheel_file.ts";
import { Wheels } from "../../../../runtime/sandbox/packages/wheels.ts";
import { buildWheel, hashOf, packageIndex } from "../../../support/package_index.ts";
import { scratchFolder } from "../../../support/runtime.ts";

const INFO = { abi_version: "2026_0", platform: "emscripten_5_0_3", python: "3.14.2" };
const needs = (...lines) => ({ headers: lines.map((line) => `Requires-Dist: ${line}`) });

/** An index of `wheels`, an empty cache, and a Pyodide whose distribution has `builds`. */
async function setUp(wheels, { builds = {}, ...serving } = {}) {
  const stack = new AsyncDisposableStack();
  const index = stack.use(packageIndex(wheels, serving));
  const lock = JSON.stringify({ info: INFO, packages: builds });
  const { path } = stack.use(await scratchFolder({ "package.json": '{"version":"1"}', "pyodide-lock.json": lock }));
  const options = {
    home: path,
    cacheDir: path,
    pyodideFolder: path,
    turns: new Locks(),
    findProgram() {},
    notify() {},
    signal: new AbortController().signal,
  };

  /** Each call is as a new start of Talaria. */
  async function install(packages, { target, ...config } = {}) {
    const resolver = new Wheels({
      ...options,
      config: { packages, index_url: index.url, distribution_url: false, ...config },
    });
    const resolved = await resolver.resolve(packages, target ?? await sandboxTarget(path), {
      signal: options.signal,
      hasInstalled: () => false,
    });
    const files = resolved.map(({ hash }) => Deno.readFileSync(resolver.store.pathOf(hash)));
    const chosen = files.map((file) => wheels.find(({ bytes }) => hashOf(bytes) === hashOf(file)));
    return chosen.map(({ filename }) => filename.split("-", 2).join(" ")).sort();
  }
  return { index, path, install, [Symbol.asyncDispose]: () => stack.disposeAsync() };
}

for (const html of [false, true]) {
  Deno.test(`the newest final wheel that runs here is chosen from ${html ? "an HTML" : "a JSON"} index`, async () => {
    await using machine = await setUp([
      buildWheel("a_b", "1.9"),
      buildWheel("a_b", "1.10", { tag: "cp314-cp314-pyemscripten_2026_0_wasm32" }),
      buildWheel("a_b", "2.0", { yanked: true }),
      buildWheel("a_b", "3.0", { tag: "cp314-cp314-manylinux2014_x86_64" }),
      buildWheel("a_b", "4.0", { headers: ["Requires-Python: >=3.15"] }),
      buildWheel("a_b", "5.0rc1"),
    ], { html });

    assert.deepEqual(await machine.install(["A.B"]), ["a_b 1.10"]);
    assert.deepEqual(await machine.install(["a-b (<1.10)"]), ["a_b 1.9"]);
    assert.deepEqual(await machine.install(["a-b==2.0"]), ["a_b 2.0"]);
    assert.deepEqual(await machine.install(["a-b>=5.0rc1"]), ["a_b 5.0rc1"]);
  });
}

Deno.test("markers and extras decide the dependencies, which may form a circle", async () => {
  const { headers } = needs(
    "b; python_version >= '3.9' and (os_name == 'nt' or sys_platform == 'emscripten')",
    "absent; python_version < '3.9' or 'linux' in sys_platform",
    'c; extra == "Big_Data"',
  );
  await using machine = await setUp([
    buildWheel("a", "1", { headers: [...headers, "Provides-Extra: big-data"] }),
    buildWheel("b", "1", needs("a")),
    buildWheel("c", "1"),
  ]);

  assert.deepEqual(await machine.install(["a"]), ["a 1", "b 1"]);
  assert.deepEqual(await machine.install(["a[big-data]"]), ["a 1", "b 1", "c 1"]);
  await assert.rejects(machine.install(["a[small]"]), /a 1 has no extra named small. Its extras are big-data/);
});

Deno.test("an older version is taken to avoid a conflict, and a true conflict names both sides", async () => {
  await using machine = await setUp([
    buildWheel("a", "1", needs("c<2")),
    buildWheel("a", "2", needs("c>=2")),
    buildWheel("b", "1", needs("c<2")),
    buildWheel("c", "1"),
    buildWheel("c", "2"),
  ]);

  assert.deepEqual(await machine.install(["c", "a", "b"]), ["a 1", "b 1", "c 1"]);
  await assert.rejects(machine.install(["a>=2", "b"]), /a 2 asks for c>=2, and b 1 asks for c<2\. Loosen/);
});

Deno.test("what cannot be used is refused by name", async () => {
  await using machine = await setUp([
    buildWheel("altered", "1", { sha256: "0".repeat(64) }),
    buildWheel("escaping", "1", { files: { "escaping/../../x.py": "" } }),
    buildWheel("needy", "1", needs("absent")),
    { filename: "junk-1-py3-none-any.whl", bytes: new Uint8Array(100) },
  ]);

  await assert.rejects(machine.install(["altered"]), /altered-1-py3-none-any.whl from .* does not have the hash/);
  await assert.rejects(machine.install(["escaping"]), /its entry escaping\/..\/..\/x.py lies outside its folder/);
  await assert.rejects(machine.install(["needy"]), /no package named absent, and needy 1 asks for it/);
  await assert.rejects(machine.install(["junk"]), /junk-1-py3-none-any.whl is not a usable wheel/);
  await assert.rejects(
    machine.install(["a >> 1"]),
    /"a >> 1", which the list of packages asks for, is not a requirement/,
  );
  await assert.rejects(machine.install(["a; colour == 'red'"]), /not a valid environment marker/);
  await assert.rejects(
    machine.install([join(machine.path, "a-1-py3-none-any.whl")]),
    /a-1-py3-none-any.whl cannot be read/,
  );
});

Deno.test("a second start asks the index nothing, unless the cache is damaged", async () => {
  const wheel = buildWheel("a", "1");
  await using machine = await setUp([wheel]);

  await machine.install(["a"]);
  assert.deepEqual(await machine.install(["a"]), ["a 1"]);
  assert.deepEqual(machine.index.requests, ["a", wheel.filename]);

  await Deno.writeTextFile(join(machine.path, "wheels", `${hashOf(wheel.bytes)}.whl`), "damaged");
  assert.deepEqual(await machine.install(["a"]), ["a 1"]);
});

Deno.test("a local wheel takes the place of the index's, and its dependencies are fetched", async () => {
  const local = buildWheel("a", "1", needs("b"));
  await using machine = await setUp([local, buildWheel("a", "2"), buildWheel("b", "1", needs("a"))]);
  await Deno.writeFile(join(machine.path, local.filename), local.bytes);

  assert.deepEqual(await machine.install([join(machine.path, local.filename)]), ["a 1", "b 1"]);
  assert.deepEqual(machine.index.requests, ["b", "b-1-py3-none-any.whl"]);
});

Deno.test("Pyodide's build comes first, and the index serves when it is out of reach or does not fit", async () => {
  const build = buildWheel("a", "1", needs("left-out"));
  const builds = { a: { version: "1", file_name: build.filename, sha256: hashOf(build.bytes), depends: ["b"] } };
  await using machine = await setUp([build, buildWheel("a", "2"), buildWheel("b", "1")], { builds });
  const distribution_url = `${machine.index.origin}/files`;

  assert.deepEqual(await machine.install(["a"], { distribution_url: `${machine.index.origin}/gone` }), ["a 2"]);
  assert.deepEqual(await machine.install(["a"], { distribution_url }), ["a 1", "b 1"]);
  assert.deepEqual(await machine.install(["a>1"], { distribution_url }), ["a 2"]);
});

Deno.test("a password in the index's address is sent, and never shown", async () => {
  await using machine = await setUp([buildWheel("a", "1")], { authorization: `Basic ${btoa("me:p@ss")}` });
  const withPassword = (password) => ({ index_url: machine.index.url.replace("//", `//me:${password}@`) });

  assert.deepEqual(await machine.install(["a"], withPassword("p%40ss")), ["a 1"]);
  await assert.rejects(machine.install(["a"], withPassword("hunter2")), ({ message }) => {
    return message.includes("the answer was 401") && !message.includes("hunter2");
  });
});

Deno.test("a wheel that the index gives no hash for must keep the hash that it had on first use", async () => {
  const wheels = [buildWheel("a", "1", { sha256: "" })];
  await using machine = await setUp(wheels);
  const clearCache = () =>
    Promise.all(["wheels", "resolutions"].map((name) => Deno.remove(join(machine.path, name), { recursive: true })));

  assert.deepEqual(await machine.install(["a"]), ["a 1"]);
  await clearCache();
  assert.deepEqual(await machine.install(["a"]), ["a 1"]);
  await clearCache();

  // A hash that is published later does not overrule the record.
  for (const sha256 of ["", undefined]) {
    wheels[0] = buildWheel("a", "1", { sha256, files: { "a/more.py": "" } });
    await assert.rejects(machine.install(["a"]), { message: /had on first use.*delete .*a-1-py3-none-any.whl.sha256/ });
  }

  await Deno.remove(join(machine.path, "wheel_hashes", "a-1-py3-none-any.whl.sha256"));
  assert.deepEqual(await machine.install(["a"]), ["a 1"]);
});

Deno.test("a new list gets the versions that earlier ones got, without the network, unless it needs newer ones", async () => {
  const wheels = [buildWheel("a", "1"), buildWheel("b", "1")];
  await using machine = await setUp(wheels);
  await machine.install(["a"]);
  await machine.install(["b"]);
  wheels.push(buildWheel("a", "2"));
  machine.index.requests.length = 0;

  assert.deepEqual([await machine.install(["a", "b"]), machine.index.requests], [["a 1", "b 1"], []]);
  assert.deepEqual(await machine.install(["a>=2", "b"]), ["a 2", "b 1"]);
});

Deno.test("a native Python gets the newest wheel for its version, system and processor", async () => {
  const tags = [
    "cp39-abi3-manylinux2014_x86_64",
    "cp312-cp312-manylinux_2_17_x86_64.manylinux_2_28_x86_64",
    "cp312-cp312-manylinux_2_39_x86_64",
    "cp312-cp312-musllinux_1_1_x86_64",
    "cp312-cp312-macosx_10_13_universal2",
    "cp312-cp312-macosx_14_0_arm64",
    "cp313-cp313t-manylinux_2_17_aarch64",
  ];
  await using machine = await setUp(tags.map((tag, at) => buildWheel("a", `${at}`, { tag })));

  for (
    const [python, abi, processor, platform, version] of [
      ["3.11.2", "cp311", "x86_64", ["manylinux", 2, 36], 0],
      ["3.12.1", "cp312", "x86_64", ["manylinux", 2, 36], 1],
      ["3.12.1", "cp312", "x86_64", ["manylinux", 2, 39], 2],
      ["3.12.1", "cp312", "x86_64", ["musllinux", 1, 2], 3],
      ["3.12.1", "cp312", "arm64", ["macosx", 13, 2], 4],
      ["3.12.1", "cp312", "arm64", ["macosx", 15, 0], 5],
      ["3.13.0", "cp313t", "aarch64", ["manylinux", 2, 36], 6],
    ]
  ) {
    const target = nativeTarget({ python, abi, system: "Linux", machine: processor, platform });
    assert.deepEqual(await machine.install(["a"], { target }), [`a ${version}`]);
  }
});

Deno.test("a distribution that never answers is given up within seconds, and only once", async () => {
  const wheels = [buildWheel("a", "1"), buildWheel("b", "1")];
  const builds = Object.fromEntries(wheels.map(({ filename, bytes }) => {
    return [filename[0], { version: "1", file_name: filename, sha256: hashOf(bytes), depends: [] }];
  }));
  await using machine = await setUp(wheels, { builds });

  let requests = 0;
  await using silent = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ signal }) => {
    requests++;
    return new Promise((resolve) => signal.addEventListener("abort", () => resolve(new Response())));
  });

  const distribution_url = `http://127.0.0.1:${silent.addr.port}`;
  assert.deepEqual([await machine.install(["a", "b"], { distribution_url }), requests], [["a 1", "b 1"], 1]);
});

Deno.test("a shared library that a build depends on comes from the distribution, although it is no wheel", async () => {
  const [build, library] = [buildWheel("a", "1"), {
    filename: "libb-46.zip",
    bytes: zipSync({ "libb.so": new Uint8Array(1) }),
  }];
  const builds = {
    a: { version: "1", file_name: build.filename, sha256: hashOf(build.bytes), depends: ["libb"] },
    libb: { version: "46", file_name: library.filename, sha256: hashOf(library.bytes), depends: [] },
  };
  await using machine = await setUp([build, library], { builds });

  const installed = await machine.install(["a"], { distribution_url: `${machine.index.origin}/files` });
  assert.deepEqual([installed, machine.index.requests], [["a 1", "libb 46.zip"], [build.filename, library.filename]]);
});

Deno.test("every build in Pyodide's own lock file is named for our platform, and has what it depends on", async () => {
  const target = await sandboxTarget(dirname(packageFile("pyodide")));
  const builds = Object.entries(target.builds).filter(([name]) => !name.endsWith("-tests"));
  assert.ok(builds.length > 200);

  for (const [name, { file_name, depends }] of builds) {
    assert.equal(name, normalizeName(name));
    assert.ok(file_name.endsWith(".zip") || readWheelName(file_name, target), file_name);
    for (const each of depends) assert.ok(normalizeName(each) in target.builds, `${name} needs ${each}`);
  }
});

Deno.test("an old pure wheel of a package that is now compiled is used only if the newest is ruled out", async () => {
  await using machine = await setUp([
    buildWheel("core", "0.1"),
    buildWheel("core", "2", { tag: "cp314-cp314-manylinux2014_x86_64" }),
    buildWheel("app", "1", needs("core==1")),
    buildWheel("app", "2", needs("core==2")),
  ]);

  await assert.rejects(machine.install(["core"]), /no wheel of core that runs here/);
  await assert.rejects(machine.install(["app"]), /no wheel of core that runs here, and app 2 asks for it/);
  assert.ok(!machine.index.requests.includes("app-1-py3-none-any.whl"));
  assert.deepEqual(await machine.install(["core<2"]), ["core 0.1"]);
});
