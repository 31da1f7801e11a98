import assert from "node:assert/strict";
import { parse } from "yaml";
import { testRuntime } from "../support/runtime.ts";
import { dotenv } from "../support/stand_in.ts";
import { blocks } from "./manual.ts";

Deno.test("every YAML block loads as a config, with no warning", async (test) => {
  for (const { place, code } of blocks("yaml")) {
    await test.step(place, async () => {
      const variables = Array.from(code.matchAll(/\$\{(\w+)\}/g), ([, name]) => [name, `value-of-${name}`]);
      const servers = Object.keys(parse(code).mcp_servers ?? {}).map((name) => [name, { enabled: false }]);

      await using t = await testRuntime({
        homeFiles: { "config.yaml": code, ...dotenv(Object.fromEntries(variables)) },
        config: { mcp_servers: Object.fromEntries(servers) },
      });
      assert.deepEqual(t.notices, []);
    });
  }
});

Deno.test("every JSON block parses", async (test) => {
  for (const { place, code } of blocks("json")) await test.step(place, () => void JSON.parse(code));
});

Deno.test("every block is in a language that is checked, or is marked as text", () => {
  const known = ["python", "javascript", "typescript", "sh", "yaml", "json", "nginx", "text", "markdown"];
  assert.deepEqual(blocks().filter(({ language }) => !known.includes(language)).map(({ place }) => place), []);
});
