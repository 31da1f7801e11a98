import assert from "node:assert/strict";
import { join } from "node:path";
import { rawMcpServer } from "../../support/raw_mcp_server.ts";
import { testRuntime } from "../../support/runtime.ts";

const ID = 812345678901234567n;
const TEXT = '"content":[{"type":"text","text":"雪"}]';

Deno.test("values cross to and from an MCP server unchanged", async ({ step }) => {
  await using server = rawMcpServer();
  const program = join(import.meta.dirname, "..", "..", "support", "raw_mcp_server.ts");
  const mcp_servers = {
    stdio: { command: Deno.execPath(), args: ["run", "--no-config", program] },
    json: { url: `${server.url}/json` },
    stream: { url: `${server.url}/stream` },
    sse: { url: `${server.url}/sse`, type: "sse" },
  };
  await using t = await testRuntime({ config: { mcp_servers } });

  for (const transport of Object.keys(mcp_servers)) {
    const reply = (fields) => t.call(`mcp_${transport}_reply`, { result: `{${fields}}` });

    await step(`${transport}: large integers are exact`, async () => {
      const code = `tools.mcp_${transport}_echo(free=[${ID}, -${ID}])["structuredContent"]["params"]["arguments"]`;
      assert.deepEqual((await t.python(code)).result, { free: [ID, -ID] });

      const link = `{"type":"resource_link","uri":"a:b","name":"b","_meta":{"id":${ID}}}`;
      assert.equal((await reply(`"content":[${link}]`)).attachments[0]._meta.id, ID);
    });

    await step(`${transport}: floats and the order of keys are kept, unless the schema wants an integer`, async () => {
      const { result } = await t.python(`
sent = {"free": {"b": 2.0, "2025": [1.0], "2024": 1}, "optional": 5.0, "pages": [{"size": 2.0, "zoom": 2.0}]}
got = tools.mcp_${transport}_echo(sent)["structuredContent"]["params"]["arguments"]
repr([*got.values(), tools.mcp_${transport}_reply(result='{"structuredContent": 2.0}')["structuredContent"]])`);
      assert.equal(result, "[5, {'b': 2.0, '2025': [1.0], '2024': 1}, [{'size': 2, 'zoom': 2.0}], 2.0]");
    });

    await step(`${transport}: a field of the wrong type does not lose the result`, async () => {
      const cases = [
        [`${TEXT},"structuredContent":[1,${ID}]`, { result: "雪", structuredContent: [1, ID] }],
        [`${TEXT},"structuredContent":null`, { result: "雪", structuredContent: null }],
        [`${TEXT},"isError":null,"_meta":null`, { result: "雪" }],
        ['"content":null,"structuredContent":"a"', { result: "", structuredContent: "a" }],
        ['"content":[{"type":"text","text":"a","annotations":null},null,"b"]', { result: "a\nb" }],
        ['"content":[{"type":"video","uri":"a"}]', { result: "", attachments: [{ type: "video", uri: "a" }] }],
        ["", { result: "" }],
      ];
      for (const [fields, expected] of cases) assert.deepEqual(await reply(fields), expected);
      await assert.rejects(reply(`${TEXT},"isError":true,"structuredContent":null`), { code: "failed", message: "雪" });
    });
  }

  await step("an argument is unquoted, or a null left out, only if its schema would reject it", async () => {
    const sent = async (args) => (await t.call("mcp_json_echo", args)).structuredContent.params.arguments;

    assert.deepEqual(
      await sent({ optional: "5", listed: "1.5", flag: "true", referred: "2", either: "5", nullable: "5", free: "5" }),
      { optional: 5, listed: 1.5, flag: true, referred: 2, either: "5", nullable: 5, free: "5" },
    );
    assert.deepEqual(await sent({ free: [new Date(0)] }), { free: ["1970-01-01T00:00:00.000Z"] });
    assert.deepEqual(await sent({ optional: `${ID}`, listed: "five" }), { optional: ID, listed: "five" });
    assert.deepEqual(
      await sent({ optional: null, listed: null, flag: null, referred: null, nullable: null, free: null }),
      { optional: null, listed: null, nullable: null, free: null },
    );
  });
});
