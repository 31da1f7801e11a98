/** Floats, large integers and the order of keys, as raw text, through each way in and out. */

import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { join } from "node:path";
import { defineTool, z } from "../../mod.ts";
import { readLines, testAgent } from "../support/agent.ts";
import { testCli } from "../support/cli.ts";
import { apiClient, TOKEN } from "../support/server.ts";
import { mockServer } from "../support/stand_in.ts";
import { suite } from "../support/suite.ts";
import { echo } from "../support/tools.ts";

const DATA = '{"b":2.0,"2025":[1.0,1,{"z":0.0,"7":812345678901234567}],"2024":-3.0}';
const REPR = "{'b': 2.0, '2025': [1.0, 1, {'z': 0.0, '7': 812345678901234567}], '2024': -3.0}";
const ARGUMENTS = `{"code":"print(inputs)\\ninputs","inputs":${DATA}}`;

function assertHas(text, ...parts) {
  for (const part of parts) assert.ok(text.includes(part), `${part} is not in ${text}`);
}

const repeat = defineTool({
  name: "repeat",
  description: "Repeats a letter.",
  effects: [],
  input: z.object({ times: z.int() }),
  run: ({ times }) => "a".repeat(times),
});

let t, api, site;
const test = suite("values arrive as they were written", async () => {
  const stack = new AsyncDisposableStack();
  const calls = [["execute_code", ARGUMENTS], ["execute_code", { code: "4 / 2" }]];

  site = stack.use(mockServer(({ request, text }) => new Response(`${new URL(request.url).search} ${text}`)));
  t = stack.use(
    await testAgent(({ turn }) => turn === 0 ? { calls } : "Done", {
      tools: [echo, repeat],
      homeFiles: { ".env": `TALARIA_TOKEN=${TOKEN}\n` },
      config: {
        approval: { always_deny: ['^echo \\{"1":0,"n":\\[13\\]\\}'] },
        security: { allow_private_urls: [site.host] },
      },
    }),
  );
  api = apiClient((await t.runtime.serve({ port: 0 })).url);
  return stack;
});

const post = async (path, body, headers) => (await api.send(path, { method: "POST", body, headers })).text();

test("from Python to a tool and back, while TypeScript sees plain values", async () => {
  for (const engine of ["wasm", "native"]) {
    const { result } = await t.python(`[repr(tools.echo(${DATA})), tools.repeat(times=2.0), {"n": 2.0}]`, { engine });
    assert.deepEqual(structuredClone(result), [REPR, "aa", { n: 2 }]);
  }
});

test("over HTTP, and from the journal", async () => {
  const answer = await post("/v1/runs", ARGUMENTS);
  assertHas(answer, REPR, `"result":${DATA}`);

  const { run_id } = JSON.parse(answer);
  assertHas(await (await api.send(`/v1/runs/${run_id}`)).text(), `"result":${DATA}`, `"inputs":${DATA}`);
  assert.equal((await t.runtime.runs.replay(run_id)).output, `${REPR}\n`);

  const alone = await post("/v1/runs", '{"code":"4 / 2"}');
  for (const path of ["", "/events"]) {
    assertHas(await (await api.send(`/v1/runs/${JSON.parse(alone).run_id}${path}`)).text(), '"result":2.0');
  }
  assertHas(alone, '"result":2.0');
});

test("a journal in which an earlier release respelled a call can be replayed", async () => {
  const { run_id } = await t.python('tools.echo({"b": 2.0, "1": 0})');
  using store = new DatabaseSync(join(t.home, "store.db"), { timeout: 5000 });
  const respell = store.prepare(
    "UPDATE entries SET data = replace(data, ?1, ?2) WHERE kind = 'call' AND instr(data, ?1)",
  );

  assert.equal(respell.run('{"b":2.0,"1":0}', '{"1":0,"b":2}').changes, 1);
  assert.equal((await t.runtime.runs.replay(run_id)).error, null);
});

test("a rule holds however the call is spelled", async () => {
  assert.equal((await t.python('tools.echo({"n": [13.0], "1": 0})')).error_code, "denied");
});

test("in a request that http_request makes", async () => {
  const code =
    `tools.http_request(url="${site.url}", method="POST", params={"b": 2.0, "1": [3.0]}, json=${DATA})["body"]`;
  assert.equal((await t.python(code)).result, `?b=2.0&1=3.0 ${DATA}`);
});

test("from a model's arguments, and to what it is shown", async () => {
  await t.ask("Go");
  const [whole, alone] = t.requests.at(-1).messages.slice(-2).map(({ content }) => content);

  assertHas(whole, REPR, `"result":${DATA}`);
  assertHas(alone, '"result":2.0');
});

test("from a batch's row to its check", async () => {
  const [dataset, out] = [join(t.workspace, "rows.jsonl"), join(t.workspace, "out")];
  const seen = "[list(inputs['row'])[1:], inputs['row']['9'], inputs['row']['data'], inputs['answer']]";
  const check = JSON.stringify(`raise Exception(${seen})`);
  await Deno.writeTextFile(dataset, `{"prompt":"a","code":"4 / 2","9":1.0,"data":${DATA},"check":${check}}\n`);

  await t.runtime.batch({ dataset, out });
  const [{ check_error }] = await readLines(join(out, "trajectories.jsonl"));
  assertHas(check_error, `[['code', '9', 'data'], 1.0, ${REPR}, '2.0']`);
});

const MODERN = JSON.stringify({
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
  "io.modelcontextprotocol/clientInfo": { name: "raw", version: "1" },
});
const MCP_CALL = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"execute_code",` +
  `"arguments":${ARGUMENTS},"_meta":${MODERN}}}`;

test("through our MCP server over HTTP", async () => {
  const answer = await post("/mcp", MCP_CALL, {
    "accept": "application/json, text/event-stream",
    "content-type": "application/json",
    "mcp-protocol-version": "2026-07-28",
    "mcp-method": "tools/call",
    "mcp-name": "execute_code",
  });
  assertHas(answer, REPR, `"result":${DATA}`);
});

test("through our MCP server on stdio, and on the command line", async () => {
  await using cli = await testCli({ files: { "all.py": "inputs", "one.py": 'inputs["b"]' } });
  const server = cli.start(["mcp", "--workspace", "."]);
  await server.type(`${MCP_CALL}\n`);

  const runs = await Promise.all(["all.py", "one.py"].map((file) => cli.run(["run", file, "--inputs", DATA])));
  assert.deepEqual(runs.map(({ stdout }) => stdout), [`${DATA}\n`, "2.0\n"]);
  assertHas(await server.sees("\n"), REPR, `"result":${DATA}`);
  assert.equal((await server.finish()).code, 0);
});
