import assert from "node:assert/strict";
import { join } from "node:path";
import { createRuntime } from "../../../mod.ts";
import { scratchFolder, SHARED_CACHE, testRuntime } from "../../support/runtime.ts";
import { apiClient, testServer, TOKEN } from "../../support/server.ts";

const CONFIRM_ALL = { approval: { require_confirmation: [".*"] } };

/** Marks its process in a way that no rewind undoes, and says whether it found a mark. */
const MARK = `import js, sys
found = hasattr(js, "mark")
js.mark = True
del sys.modules["js"]
found`;

Deno.test("the API and the metrics need a token; health, the document and the console do not", async () => {
  await using s = await testServer();

  for (const authorization of ["", TOKEN, "Bearer", `Bearer ${TOKEN}x`, `Bearer ${TOKEN.slice(0, -1)}`]) {
    for (const path of ["/v1/runs", "/v1/nothing", "/metrics", "/%761/runs"]) {
      const { status, body, headers } = await s.get(path, { authorization });
      assert.deepEqual([path, status, body.error.code, headers.get("www-authenticate")], [
        path,
        401,
        "unauthorized",
        "Bearer",
      ]);
    }
  }
  for (const path of ["/healthz", "/openapi.json", "/"]) {
    assert.equal((await s.get(path, { authorization: "" })).status, 200);
  }
  assert.match(s.url, /^http:\/\/127\.0\.0\.1:/);
});

Deno.test("a token is made at first start, shown once, stored as a hash, and can be replaced", async () => {
  await using t = await testRuntime();
  const tokenIn = (notices) => /tal_\w+/.exec(notices.map(({ message }) => message).join())?.[0];

  const first = await t.runtime.serve({ port: 0 });
  const token = tokenIn(t.notices);
  assert.equal((await apiClient(first.url, token).get("/v1/runs")).status, 200);
  await t.runtime.close();
  assert.ok(!new TextDecoder().decode(await Deno.readFile(join(t.home, "store.db"))).includes(token));

  for (const [newToken, status] of [[false, 200], [true, 401]]) {
    const notices = [];
    await using later = await createRuntime({ home: t.home, onNotice: (notice) => notices.push(notice) });
    const { url } = await later.serve({ port: 0, newToken });

    assert.equal((await apiClient(url, token).get("/v1/runs")).status, status);
    assert.equal(tokenIn(notices) !== undefined, newToken);
  }
});

Deno.test("each token has its own tools and workspace, and sees only its own runs and approvals", async () => {
  await using other = await scratchFolder({ "theirs.txt": "" });
  const tokens = { guest: { token: "guest-token", preset: "hermes-wecom", workspace: other.path, approve: true } };
  await using s = await testServer({ files: { "mine.txt": "" }, config: { ...CONFIRM_ALL, server: { tokens } } });
  const guest = apiClient(s.url, "guest-token");

  const mine = await s.js("await tools.list_files()");
  const [question] = await s.approvals();
  assert.deepEqual([(await guest.get("/v1/runs")).body.runs, await guest.approvals()], [[], []]);

  for (const path of ["", "/events"]) assert.equal((await guest.get(`/v1/runs/${mine.run_id}${path}`)).status, 404);
  for (const path of ["/cancel", "/resume"]) {
    assert.equal((await guest.post(`/v1/runs/${mine.run_id}${path}`)).status, 404);
  }
  assert.equal((await guest.post(`/v1/approvals/${question.id}`, { decision: "once" })).status, 404);

  const theirs = await guest.js("(await tools.list_files()).entries.map(({ path }) => path)");
  const [{ id }] = await guest.approvals();
  assert.equal((await guest.post(`/v1/approvals/${id}`, { decision: "always" })).status, 403);
  await guest.post(`/v1/approvals/${id}`, { decision: "once" });
  assert.deepEqual((await guest.settled(theirs.run_id)).result, ["theirs.txt"]);
  assert.equal((await guest.js("await tools.terminal({ cmd: 'true' })")).error_code, "not_enabled");

  const key = { "idempotency-key": "shared" };
  const twins = await Promise.all(
    [s, guest].map((client) => client.post("/v1/runs", { code: "1", language: "javascript" }, key)),
  );
  assert.notEqual(twins[0].body.run_id, twins[1].body.run_id);
});

Deno.test("a token without the right to approve cannot answer its own run", async () => {
  const tokens = { bot: { token: "bot-token", toolsets: ["file"] } };
  await using s = await testServer({ config: { ...CONFIRM_ALL, server: { tokens } } });
  const bot = apiClient(s.url, "bot-token");

  const { run_id } = await bot.js("await tools.list_files()");
  const [{ id }] = await bot.approvals();
  assert.equal((await bot.post(`/v1/approvals/${id}`, { decision: "once" })).status, 403);
  assert.equal((await bot.post(`/v1/runs/${run_id}/resume`)).body.status, "awaiting_approval");
});

Deno.test("with several tokens, each that has a terminal outside the sandbox is warned of", async () => {
  const tokens = {
    shell: { token: "shell-token", preset: "hermes-cli" },
    tame: { token: "tame-token", toolsets: ["file"] },
  };
  const terminal = { local: { sandbox: false } };
  await using s = await testServer({ config: { server: { tokens }, terminal } });
  await using alone = await testServer({ config: { terminal } });
  await using confined = await testServer({ config: { server: { tokens } } });

  assert.deepEqual(s.notices.map(({ message }) => /terminal, (.*) can run/.exec(message)[1]), [
    "token shell",
    "the main token",
  ]);
  assert.deepEqual([alone.notices, confined.notices], [[], []]);
});

Deno.test("the api_server list limits the main token", async () => {
  for (const [list, works] of [[["todo"], false], [["hermes-api-server"], true]]) {
    await using s = await testServer({ config: { platform_toolsets: { api_server: [...list, "code_execution"] } } });
    assert.equal((await s.js('await _call_tool("list_files", {})')).status === "success", works, list[0]);
  }
});

Deno.test("a token that is unset, repeated, misspelt or given what does not exist is a config error", async () => {
  const cases = [
    [{ token: "${NO_SUCH_VARIABLE}" }, /not set/],
    [{ token: TOKEN, toolsets: [] }, /same value/],
    [{ token: "t" }, /server.tokens.bot.toolsets: A token must say what it may use/],
    [{ token: "t", preset: "" }, /must say what it may use/],
    [{ token: "t", preset: "x" }, /No platform/],
    [{ token: "t", toolset: ["safe"] }, /Unknown key. The nearest known key is server.tokens.bot.toolsets/],
  ];
  for (const [bot, message] of cases) {
    await assert.rejects(testServer({ config: { server: { tokens: { bot } } } }), { name: "ConfigError", message });
  }
});

Deno.test("a request can narrow its toolsets, and never widen them", async () => {
  await using s = await testServer({ toolsets: ["file"] });
  const write = (toolsets) =>
    s.post("/v1/runs", {
      code: 'await tools.write_file({ path: "a", content: "" })',
      language: "javascript",
      toolsets,
    });

  for (const toolsets of [[], ["read_file"], ["safe"], ["safe", "file"]]) {
    assert.equal((await write(toolsets)).body.error_code, "not_enabled");
  }
  assert.equal((await write(["file"])).body.status, "success");
  assert.deepEqual([(await write(["file", "terminal"])).status, (await write(["fiel"])).status], [403, 400]);
  assert.equal((await s.js("await tools.terminal({ cmd: 'true' })", { toolsets: ["all"] })).error_code, "not_enabled");
});

Deno.test("a run that asked for all of its token's tools gets no more when the operator resumes it", async () => {
  const tokens = { bot: { token: "bot-token", toolsets: ["file"] } };
  const config = { approval: { require_confirmation: ["^list_files"] }, server: { tokens } };
  await using s = await testServer({ config });
  const code = "await tools.list_files(); await tools.terminal({ cmd: 'true' })";
  const { run_id } = await apiClient(s.url, "bot-token").js(code, { toolsets: ["all"] });

  const sandbox = { cache_dir: SHARED_CACHE };
  await using operator = await createRuntime({ home: s.home, config: { sandbox }, approve: () => "once" });
  assert.equal((await operator.runs.resume(run_id)).error_code, "not_enabled");
});

Deno.test("a token under safe is shown a tool with the effects that are left to it", async () => {
  await using s = await testServer({ toolsets: ["safe", "web"] });

  const { effects } = (await s.get("/v1/tools")).body.tools.find(({ name }) => name === "http_request");
  assert.deepEqual(effects, ["network"]);
});

Deno.test("a runtime whose server has stopped can serve again, and its mounted API goes on", async () => {
  await using s = await testServer();
  await s.server.close();

  await assert.rejects(s.runtime.serve({ port: 0, newToken: true }), { name: "ConfigError", message: /TALARIA_TOKEN/ });
  const again = apiClient((await s.runtime.serve({ port: 0 })).url);
  assert.equal((await again.get("/healthz")).status, 200);
  assert.equal((await s.runtime.fetch(new Request("http://host/healthz"))).status, 200);
});

for (const reuse of [undefined, true]) {
  const title = reuse ? "only for the same token with the same tools, with sandbox.reuse" : "for nobody, by default";

  Deno.test(`a process is reused ${title}`, async () => {
    const tokens = { other: { token: "other-token", toolsets: ["file"] } };
    await using s = await testServer({ toolsets: ["file"], config: { server: { tokens }, sandbox: { reuse } } });
    const other = apiClient(s.url, "other-token");

    const found = [];
    for (const [client, toolsets] of [[s], [s], [s, ["read_file"]], [other], [other]]) {
      found.push((await client.python(MARK, { toolsets })).result);
    }
    assert.deepEqual(found, [false, Boolean(reuse), false, false, Boolean(reuse)]);
  });
}
