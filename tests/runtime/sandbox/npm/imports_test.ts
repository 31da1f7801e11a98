import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { checkCache } from "../../../../cli/commands/doctor/check_storage.ts";
import { scratchFolder, testRuntime } from "../../../support/runtime.ts";
import { suite } from "../../../support/suite.ts";
import { mockRegistry } from "./mock_registry.ts";

let t, registry, cache;

const test = suite("npm packages from a mock registry", async () => {
  await using stack = new AsyncDisposableStack();
  registry = stack.use(mockRegistry());
  cache = stack.use(await scratchFolder()).path;

  const sandbox = { cache_dir: cache, javascript: { registry_url: registry.url } };
  t = stack.use(await testRuntime({ config: { sandbox }, approve: () => "once" }));
  return stack.move();
}, {
  beforeEach() {
    registry.requests.length = t.notices.length = 0;
    registry.intercept = undefined;
  },
});

const exporting = (value) => ({ "index.js": `module.exports = ${value};` });

async function resultOf(code, packages, options) {
  const { error, result } = await t.js(code, { packages, ...options });
  assert.equal(error, null);
  return result;
}

const errorOf = async (name, packages = [name]) => (await t.js(`require("${name}")`, { packages })).error;

function filesIn(folder) {
  const path = join(cache, "npm", folder);
  return Array.from(Deno.readDirSync(path), ({ name }) => join(path, name));
}

test("a well-known package is installed at its first import, and keeps its version without the registry", async () => {
  await registry.publish("ms@2.0.0", { ...exporting('"2.0.0"'), "more.js": 'module.exports = "more of 2.0.0"' });
  await registry.publish("ms@3.0.0", exporting('"3.0.0"'));

  const first = await t.js('import ms from "ms"; ms');
  assert.equal(first.result, "2.0.0");
  assert.deepEqual(registry.requests.splice(0), ["ms", "ms@2.0.0.tgz"]);
  assert.deepEqual(t.notices.at(-1), {
    level: "progress",
    message: "Installing the npm package ms. This happens once.",
  });

  await registry.publish("ms@2.1.0", exporting('"2.1.0"'));
  assert.deepEqual(await resultOf('[require("ms"), require("ms/more")]'), ["2.0.0", "more of 2.0.0"]);
  assert.equal((await t.runtime.runs.replay(first.run_id)).result, "2.0.0");
  assert.deepEqual(registry.requests, []);

  assert.equal(await resultOf('require("ms")', ["ms@^3"]), "3.0.0");
  assert.equal(await resultOf('require("ms")', ["ms@latest"]), "2.1.0");
  assert.match(await errorOf("ms", ["ms@9"]), /No version of ms matches "9"\. The newest is 3\.0\.0\./);
});

test("another package must be named, and until then nothing is requested", async () => {
  await registry.publish(
    "@acme/pad@1.0.0",
    exporting('require.main === module || !module.parent ? "run as a program" : "padded"'),
  );

  assert.match(await errorOf("@acme/pad", []), /not a well-known npm package.*packages: \["@acme\/pad"\]/);
  for (const name of ["ms/../other", "ms@2", "other?data", "_talaria/require/other"]) {
    assert.match(await errorOf(name, []), /Give the name of an npm package/, name);
  }
  for (const source of [registry.url, "npm:other@1", "file:../other", "user/repo", "other.tgz", ".."]) {
    assert.match(await errorOf("ms", [`ms@${source}`]), /URLs, git, paths and aliases are not accepted/, source);
  }
  assert.deepEqual(registry.requests, []);

  assert.equal(await resultOf('require("@acme/pad")', ["@acme/pad@^1"]), "padded");
  assert.match(await errorOf("@acme/pad", []), /not a well-known npm package/);
});

test("in a session, a package that an earlier run named can still be imported", async () => {
  await resultOf("1", ["@acme/pad@^1"], { session: "named" });
  assert.equal(await resultOf('require("@acme/pad")', undefined, { session: "named" }), "padded");
});

test("a session can choose another version until it has imported one, and is then told so", async () => {
  const run = (packages, options) => t.js('require("ms")', { packages, session: "versions", ...options });

  assert.match((await run(["ms@9"])).error, /No version of ms/);
  assert.equal((await run(["ms"])).result, "2.0.0");

  const { result, stderr } = await run(["ms@^3"]);
  assert.equal(result, "2.0.0");
  assert.equal(stderr, "[This session keeps ms 2.0.0, which it has imported. For another version, set reset.]\n");
  assert.equal((await run(["ms@^3"], { reset: true })).result, "3.0.0");
});

test("entry points, dependents and the script share one instance of each file", async () => {
  await registry.publish("core@1.0.0", {
    "index.js": 'exports.state = require("./state"); exports.load = (name) => require("./parts/" + name);',
    "state.js": "module.exports = [];",
    "parts/a.js": 'require("../state").push("a");',
    "parts/b.js": 'require("..").state.push("b");',
  });
  await registry.publish("core@2.0.0", exporting('{ state: ["of 2"] }'));
  const plugin = { "index.js": 'require("core").state.push("plugin");' };
  await registry.publish("plugin@1.0.0", plugin, { peerDependencies: { core: ">=1" } });
  await registry.publish("newer@1.0.0", exporting('require("core").state'), { dependencies: { core: "2" } });

  const code = `require("core/parts/a"); require("plugin");
    const core = require("core"); core.load("a"); core.load("b");
    [core.state, require("newer")]`;
  assert.deepEqual(await resultOf(code, ["core@1", "plugin", "newer"]), [["a", "plugin", "b"], ["of 2"]]);
});

test("ES modules, CommonJS and packages with both are imported as in Node", async () => {
  const compiled = 'Object.defineProperty(exports, "__esModule", { value: true }); exports.default = "default";';
  await registry.publish("compiled@1.0.0", { "index.js": `${compiled} exports.named = "named";` });
  await registry.publish("dual@1.0.0", { "a.cjs": compiled, "a.mjs": 'export default "default";' }, {
    exports: { import: "./a.mjs", require: "./a.cjs" },
  });
  await registry.publish("modern@1.0.0", {
    "main.js": `#!/usr/bin/env node
      import compiled, { named } from "compiled"; import dual from "dual"; import { sep } from "node:path";
      import { createRequire } from "node:module";
      export * from "#count";
      const require = createRequire(import.meta.url), __dirname = "own", module = 1, exports = 2;
      export default [compiled.default, named, dual, sep, require("./data.json"), __dirname, module + exports];
      export const later = () => import("./count.js");`,
    "count.js": "export let count = 0; export function add() { count++; }",
    "data.json": '{"é": 1}',
  }, {
    type: "module",
    exports: { ".": { import: "./main.js" } },
    imports: { "#count": "./count.js" },
    dependencies: { compiled: "1", dual: "1" },
  });

  const code = `import values, * as modern from "modern"; import compiled from "compiled"; import dual from "dual";
    modern.add();
    [values, modern.count, (await modern.later()).count, compiled.default, dual]`;
  assert.deepEqual(
    await resultOf(code, ["modern", "compiled", "dual"]),
    [["default", "named", "default", "/", { é: 1 }, "own", 3], 1, 1, "default", "default"],
  );
  assert.match(await errorOf("modern/count.js", ["modern"]), /does not export "\.\/count\.js"\. It exports modern\./);
});

test("only imported dependencies from the registry are installed, and no install script runs", async () => {
  const marker = join(cache, "installed");
  const code = `const attempt = (load) => { try { return load(); } catch (error) { return error.message; } };
    module.exports = [attempt(() => require("linked")), attempt(() => require("optional")), attempt(() => require("undeclared"))];`;
  await registry.publish("careful@1.0.0", { "index.js": code }, {
    dependencies: { linked: `${registry.url}linked.tgz`, unused: "1", optional: "1" },
    optionalDependencies: { optional: "1" },
    scripts: { preinstall: `touch ${marker}`, postinstall: `touch ${marker}` },
  });

  const [linked, optional, undeclared] = await resultOf('require("careful")', ["careful"]);
  assert.match(linked, /careful@1\.0\.0 takes linked from a URL/);
  assert.match(optional, /Cannot import "optional" from careful@1\.0\.0\..*packages: \["optional"\]/);
  assert.match(undeclared, /packages: \["undeclared"\]/);
  assert.deepEqual(registry.requests, ["careful", "careful@1.0.0.tgz"]);
  assert.equal(existsSync(marker), false);
});

test("a part of Node that scripts lack fails only when a package uses it", async () => {
  await registry.publish("networked@1.0.0", {
    "index.js": `const net = require("net"), { constants } = require("node:http2");
const { isMainThread, Worker } = require("worker_threads"), { AsyncResource } = require("async_hooks");
class Job extends AsyncResource {}
class Sink extends WritableStream {}
exports.facts = [isMainThread, constants.HTTP2_HEADER_PATH, require("fs").existsSync(__filename)];
exports.connect = () => net.connect();`,
  });

  const run = await t.js('const { facts, connect } = require("networked"); console.log(facts); connect()', {
    packages: ["networked"],
  });
  assert.deepEqual([run.output, run.stderr], ["[ true, ':path', false ]\n", ""]);
  assert.match(run.error, /^Error: net\.connect is not supported in a script\. A script has no sockets/);
});

test("a package cannot load a file from outside itself", async () => {
  await using outside = await scratchFolder({ "private.json": '"private"' });
  const absolute = join(outside.path, "private.json");
  const relative = "../".repeat(20) + absolute.slice(1);

  await registry.publish("outward@1.0.0", {
    "absolute.js": `module.exports = require("${absolute}");`,
    "relative.js": `module.exports = require("${relative}");`,
    "computed.js": `module.exports = require("${relative.slice(0, -4)}" + String("json"));`,
  }, { main: relative });

  assert.match(await errorOf("outward"), /outward@1\.0\.0 has no main module/);
  assert.match(await errorOf("outward/absolute", ["outward"]), /cannot load a file outside itself/);
  assert.match(await errorOf("outward/relative", ["outward"]), /has no module "\.\.\//);
  assert.match(await errorOf("outward/computed", ["outward"]), /has no module "\.\.\//);
});

test("a package that cannot be had says why, and fails alone", async () => {
  const megabyte = gzipSync(new Uint8Array(1024 * 1024));
  const link = (type, linkname) => ({ entries: [{ name: "package/link.js", type, linkname }] });
  const cases = {
    altered: [{}, { dist: { integrity: `sha512-${"A".repeat(86)}==` } }, /does not match the registry's hash/],
    unhashed: [{}, { dist: { integrity: undefined } }, /lists no download with a hash/],
    escaping: [{}, { entries: [{ name: "package/../../out.js" }] }, /"package\/\.\.\/\.\.\/out\.js" leads out/],
    symlinked: [{}, link("symlink", "../other/index.js"), /"package\/link\.js" leads out of the package/],
    hardlinked: [{}, link("link", "/other/index.js"), /"package\/link\.js" leads out of the package/],
    huge: [{}, { tarball: Buffer.concat(Array(257).fill(megabyte)) }, /it is larger than 256 MB/],
    garbled: [{}, { tarball: Buffer.from("not a tarball") }, /garbled@1\.0\.0 cannot be unpacked/],
    addon: [{ "binding.gyp": "{}" }, {}, /addon@1\.0\.0 has native code.*run Node in the terminal/],
    binary: [{}, { optionalDependencies: { "@binary/linux-x64": "1" } }, /has native code/],
    assembled: [{ "lib/a.wasm": "" }, {}, /assembled@1\.0\.0 has WebAssembly/],
    awaiting: [{ "index.js": "export default await 1;" }, {}, /index\.js cannot be loaded: Top-level await/],
    needy: [exporting('require("absent")'), { dependencies: { absent: "1" } }, /has no package named absent/],
  };

  for (const [name, [files, options, expected]] of Object.entries(cases)) {
    await registry.publish(`${name}@1.0.0`, { ...exporting(1), ...files }, options);
    assert.match(await errorOf(name), expected);
  }
  assert.equal(await resultOf('require("ms")', Object.keys(cases)), "2.0.0");
});

test("an old package is checked against its SHA-1", async () => {
  const tarball = await registry.publish("old@0.1.0", exporting('"old"'));
  const shasum = createHash("sha1").update(tarball).digest("hex");
  await registry.publish("old@0.1.0", {}, { tarball, dist: { integrity: undefined, shasum } });

  assert.equal(await resultOf('require("old")', ["old"]), "old");
});

test("a failed download of a dependency is not remembered", async () => {
  await registry.publish("absent@1.0.0", exporting('"present"'));

  registry.intercept = (path) => path === "absent@1.0.0.tgz" && new Response(null, { status: 503 });
  assert.match(await errorOf("needy"), /could not be fetched: the answer was 503\. Try again/);

  registry.intercept = undefined;
  assert.equal(await resultOf('require("needy")', ["needy"]), "present");
});

test("runs that need one package at once install it once, outside their time limit", async () => {
  await registry.publish("slow@1.0.0", exporting('"slow"'));
  registry.intercept = (path) => path === "slow" && sleep(1100);

  const results = await Promise.all([1, 2, 3].map(() => resultOf('require("slow")', ["slow"], { timeout: 1 })));
  assert.deepEqual(results, ["slow", "slow", "slow"]);
  assert.deepEqual(registry.requests, ["slow", "slow@1.0.0.tgz"]);
});

test("an interrupted run stops its install, and leaves the package to the next", async () => {
  await registry.publish("stalled@1.0.0", exporting('"done"'));
  const stop = new AbortController();
  const hungUp = Promise.withResolvers();

  registry.intercept = (path, request) => {
    if (!path.endsWith(".tgz")) return;
    request.signal.addEventListener("abort", () => hungUp.resolve());
    stop.abort();
    return hungUp.promise;
  };
  const run = await t.js('require("stalled")', { packages: ["stalled"], signal: stop.signal });
  assert.equal(run.status, "interrupted");
  await hungUp.promise;

  registry.intercept = undefined;
  assert.equal(await resultOf('require("stalled")', ["stalled"]), "done");
});

test("a damaged file of the cache is made again, and the doctor finds it", async () => {
  await Deno.remove(join(cache, "npm"), { recursive: true });
  const use = async () => assert.equal(await resultOf('require("old")', ["old"]), "old");
  const damage = (folder) => filesIn(folder).forEach((path) => Deno.truncateSync(path, 40));
  await use();

  for (
    const [folders, requests] of [
      [["bundles"], []],
      [["bundles", "tarballs"], ["old@0.1.0.tgz"]],
      [["bundles", "versions"], ["old"]],
    ]
  ) {
    registry.requests.length = 0;
    folders.forEach(damage);
    await use();
    assert.deepEqual(registry.requests, requests);
  }

  const [tarball] = filesIn("tarballs");
  damage("tarballs");
  assert.deepEqual(await Array.fromAsync(checkCache(t.home, { cache_dir: cache }), ({ detail }) => detail), [
    `${tarball} was damaged, and has been removed. It is made again when it is next needed.`,
  ]);
});
