import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { checkCache } from "../../../cli/commands/doctor/check_storage.ts";
import { encodeArchive, isIntactArchive } from "../../../runtime/sandbox/guest/python/archive.ts";
import { archivesFolder } from "../../../runtime/sandbox/packages/folders.ts";
import { testCli } from "../../support/cli.ts";
import { buildWheel, packageIndex } from "../../support/package_index.ts";
import { scratchCache, scratchFolder, testRuntime } from "../../support/runtime.ts";
import { mockBuilder } from "./mock_builder.ts";

function flip(path, at) {
  const bytes = Deno.readFileSync(path);
  bytes[at?.(bytes) ?? bytes.length >> 1] ^= 1;
  Deno.writeFileSync(path, bytes);
}

const DAMAGES = {
  flipped: flip,
  truncated: (path) => Deno.truncateSync(path, Deno.statSync(path).size >> 1),
  emptied: (path) => Deno.truncateSync(path),
  zeroed: (path) => Deno.writeFileSync(path, new Uint8Array(Deno.statSync(path).size)),
};

const offsetOf = (text) => (bytes) => new TextDecoder("latin1").decode(bytes).indexOf(text);

Deno.test("an archive with a change in any part is not intact", async () => {
  const archive = encodeArchive(new Map([["a", new Uint8Array(70_000).fill(7)], ["empty", new Uint8Array(0)]]));
  await using folder = await scratchFolder({ archive });
  const path = join(folder.path, "archive");
  assert.equal(isIntactArchive(path), true);

  for (const at of [0, 10, 32_767, 32_768, 69_999, 90_000, archive.length - 12, archive.length - 1]) {
    Deno.writeFileSync(path, archive);
    flip(path, () => at);
    assert.equal(isIntactArchive(path), false, `byte ${at}`);
  }
});

Deno.test("a damaged file in the cache", async (test) => {
  await using cache = await scratchCache();
  await using index = packageIndex([buildWheel("notes", "1", { files: { "notes/data.txt": "forty-two" } })]);
  const sandbox = {
    cache_dir: cache.path,
    python: { packages: ["notes"], index_url: index.url, distribution_url: false },
  };

  const READ = "import importlib.resources\nimportlib.resources.read_text('notes', 'data.txt')";
  const doctor = () => Array.fromAsync(checkCache("/nowhere", sandbox), ({ status, detail }) => `${status}: ${detail}`);

  function fileOf(ending) {
    const folders = { ".whl": "wheels", ".resolved": "resolutions", ".archive": archivesFolder("") };
    const folder = join(cache.path, folders[ending] ?? "");
    return join(folder, [...Deno.readDirSync(folder)].find(({ name }) => name.endsWith(ending)).name);
  }

  /** Runs both engines in new processes, and gives the warnings. */
  async function start() {
    await using t = await testRuntime({ config: { sandbox } });
    assert.deepEqual([(await t.python(READ)).result, (await t.js("6 * 7")).result], ["forty-two", 42]);
    return t.notices.filter(({ level }) => level === "warning").map(({ message }) => message);
  }

  assert.deepEqual([await start(), await doctor()], [[], []]);
  await using _builder = await mockBuilder(cache.path);

  await test.step("is reported and removed by doctor", async () => {
    for (const ending of [".snapshot", ".library", ".archive", ".prelude", ".whl", ".resolved"]) {
      const path = fileOf(ending);
      const intact = Deno.readFileSync(path);

      for (const [name, damage] of Object.entries(DAMAGES)) {
        damage(path);
        const [finding, ...rest] = await doctor();

        // A resolution in which a digit has changed names a wheel that is not there.
        const expected = ending === ".resolved"
          ? /^warning: .*(was damaged|is missing)/
          : `warning: ${path} was damaged`;
        assert.ok(expected.test?.(finding) ?? finding.startsWith(expected), `${ending} ${name}: ${finding}`);
        assert.deepEqual(rest, []);
        assert.throws(() => Deno.statSync(path), Deno.errors.NotFound);
        Deno.writeFileSync(path, intact);
      }
    }
  });

  await test.step("is reported by doctor if it is missing, and then made again", async () => {
    const paths = [fileOf(".library"), fileOf(".whl")];
    for (const path of [...paths, fileOf(".prelude")]) Deno.removeSync(path);

    assert.deepEqual(
      await doctor(),
      paths.map((path) => `warning: ${path} is missing. It is made again when it is next needed.`),
    );
    await start();
    assert.deepEqual(await doctor(), []);
  });

  await test.step("is rebuilt when a process starts, and no other with it", async () => {
    flip(fileOf(".library"));
    flip(fileOf(".prelude"), offsetOf("Timeout"));
    assert.match((await start()).join("\n"), /^The Python snapshot at \S+ did not load, and will be rebuilt\.$/);
    assert.deepEqual(await doctor(), []);

    flip(fileOf(".archive"), offsetOf("forty-two"));
    flip(fileOf(".whl"));
    assert.match((await start()).join("\n"), /^The package at \S+ did not load[^\n]*$/);
    assert.deepEqual(await doctor(), []);
  });

  await test.step("fails a run in a process that has it open, and is rebuilt for the next", async () => {
    await using t = await testRuntime({ config: { sandbox } });
    await t.python("1");
    DAMAGES.zeroed(fileOf(".library"));

    const code = "import zoneinfo\ntry: name = str(zoneinfo.ZoneInfo('Asia/Tokyo'))\nexcept Exception: name = ''\nname";
    assert.match((await t.python(code)).error, /\.library is damaged.*run the script again/);
    assert.equal((await t.python(code)).result, "Asia/Tokyo");
  });

  await test.step("shows in the output of talaria doctor", async () => {
    await using t = await testCli();
    await Deno.writeTextFile(join(t.home, "config.yaml"), JSON.stringify({ sandbox }));
    flip(fileOf(".prelude"));

    const { stdout } = await t.run(["doctor", "--toolsets", "memory"]);
    assert.match(stdout, /^warning +cache +\S+\.prelude was damaged[^]*^ok +sandbox javascript/m);
  });
});

Deno.test("a sandbox that crashes on Deno's cache of compiled code starts again without it", async () => {
  await using cache = await scratchFolder();
  const config = { sandbox: { cache_dir: cache.path } };

  async function start() {
    await using t = await testRuntime({ config });
    assert.equal((await t.js("6 * 7")).result, 42);
    return t.notices.map(({ message }) => message);
  }
  assert.deepEqual(await start(), []);

  // Through SQLite, so that the damage is in the code, past V8's header, and not in the database around it.
  for (const path of globSync(join(cache.path, "deno", "*", "v8_code_cache_v2"))) {
    using database = new DatabaseSync(path);
    const update = database.prepare("UPDATE codecache SET data = ? WHERE rowid = ?");
    for (const { id, data } of database.prepare("SELECT rowid AS id, data FROM codecache").all()) {
      update.run(data.fill(0xff, 64), id);
    }
  }

  assert.match((await start()).join(), /^A sandbox crashed as it started/);
  assert.deepEqual(await start(), []);
});
