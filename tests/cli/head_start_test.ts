import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { cacheDirIn } from "../../cli/head_start.ts";
import { testCli } from "../support/cli.ts";
import { scratchFolder } from "../support/runtime.ts";

Deno.test("Python is started early only from a cache folder that the config certainly names", () => {
  const expected = {
    "": "/home/cache",
    "model:\n  default: a\n": "/home/cache",
    'sandbox:\n  reuse: true\n  cache_dir: "/var/a-b"\n': "/var/a-b",
    "sandbox:\r\n  cache_dir: /var/a\r\n": "/var/a",
    "sandbox:\n  # cache_dir: /tmp/old\n": undefined,
    "sandbox:\n  cache_dir: ${CACHE}\n": undefined,
    "sandbox:\n  cache_dir: /tmp/${USER}\n": undefined,
    "sandbox:\n  cache_dir: relative\n": undefined,
    "sandbox:\n  reuse: true\nother:\n  cache_dir: /tmp/a\n": undefined,
    "sandbox:\n  python:\n    packages: [a]\n": "/home/cache",
  };

  for (const [config, folder] of Object.entries(expected)) assert.equal(cacheDirIn(config, "/home"), folder, config);
});

Deno.test("a process that was started early on a wrong guess runs nothing, and leaves nothing", async () => {
  await using cache = await scratchFolder({ "python-0.snapshot": "of another version", "python-0.library": "" });
  await using cli = await testCli();
  await Deno.writeTextFile(join(cli.home, "config.yaml"), `sandbox:\n  cache_dir: ${cache.path}\n`);

  assert.deepEqual(await cli.run(["run", "-"], "```js\n6 * 7\n```"), { code: 0, stdout: "42\n", stderr: "" });
  assert.equal((await cli.run(["run", "missing.py"])).code, 2);
  assert.deepEqual(readdirSync(join(cache.path, "pipes")), []);
});
