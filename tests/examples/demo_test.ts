import assert from "node:assert/strict";
import { join } from "node:path";
import { scratchFolder, SHARED_CACHE } from "../support/runtime.ts";

Deno.test("deno task demo runs its pipeline", async () => {
  await using home = await scratchFolder({ "config.yaml": `sandbox: { cache_dir: ${JSON.stringify(SHARED_CACHE)} }` });

  const { code, stdout } = await new Deno.Command(Deno.execPath(), {
    args: ["task", "demo"],
    cwd: join(import.meta.dirname, "..", ".."),
    env: { TALARIA_HOME: home.path, NO_COLOR: "1" },
  }).output();

  const printed = new TextDecoder().decode(stdout);
  const [, files] = /^Read (\d+) files/.exec(printed);
  assert.equal(code, 0);
  assert.ok(printed.includes(`# Audit of ${files} files`));
  assert.ok(printed.includes(`One script made ${Number(files) + 5} tool calls`));
});
