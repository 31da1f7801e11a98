import assert from "node:assert/strict";
import { cpSync, readdirSync } from "node:fs";
import { join, parse } from "node:path";
import { testRuntime } from "../support/runtime.ts";
import { handle } from "./site.ts";

const here = import.meta.dirname;

/** The scripts that do not print what CPython or Node prints, each with the error that it gets instead. */
const FAILING = {
  "javascript/worker_collatz": /"node:worker_threads"\. A script has one thread.*tools\.terminal/,
};

const SCRIPTS = readdirSync(join(here, "scripts")).sort().flatMap((group) =>
  readdirSync(join(here, "scripts", group)).sort().map((file) => ({ group, file, id: `${group}/${parse(file).name}` }))
);

Deno.test("at least 95% of at least 100 scripts are expected to work", () => {
  assert.ok(SCRIPTS.length >= 100 && Object.keys(FAILING).length <= 0.05 * SCRIPTS.length);
});

Deno.test("a script prints what CPython or Node prints, at the first try and with nothing approved", async ({ step }) => {
  await using site = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handle);
  // The site is on this machine, which is the one setting that is not the default.
  await using t = await testRuntime({ config: { security: { allow_private_urls: true } } });
  const only = new RegExp(Deno.env.get("FIRST_TRY") ?? "");

  for (const { group, file, id } of SCRIPTS.filter(({ id }) => only.test(id))) {
    await step(id, async () => {
      for (const name of readdirSync(t.workspace)) await Deno.remove(join(t.workspace, name), { recursive: true });
      cpSync(join(here, "workspace"), t.workspace, { recursive: true });
      await Deno.writeTextFile(join(t.workspace, "site_url.txt"), `http://127.0.0.1:${site.addr.port}`);

      const code = await Deno.readTextFile(join(here, "scripts", group, file));
      const { output, error } = await t.runtime.execute({
        code,
        language: file.endsWith(".py") ? "python" : "javascript",
      });

      if (id in FAILING) return assert.match(error ?? "", FAILING[id]);
      assert.equal(error, null);
      assert.equal(output, await Deno.readTextFile(join(here, "expected", `${id}.txt`)));
    });
  }
});
