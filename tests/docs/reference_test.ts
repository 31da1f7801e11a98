import assert from "node:assert/strict";
import { undescribedKeys } from "../../packaging/reference/config_page.ts";
import { referencePages } from "../../packaging/reference/mod.ts";

Deno.test("the reference is what the schemas say", async () => {
  for (const { file, text } of await referencePages()) {
    assert.ok(await Deno.readTextFile(file) === text, `${file.pathname} is stale. Run \`deno task docs\`.`);
  }
});

Deno.test("every config key has a description", () => {
  assert.deepEqual(undescribedKeys(), []);
});
