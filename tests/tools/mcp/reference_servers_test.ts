import assert from "node:assert/strict";
import { join } from "node:path";
import { referenceServer } from "../../support/mcp.ts";
import { childrenOf, eventually } from "../../support/processes.ts";
import { freePort } from "../../support/programs.ts";
import { scratchFolder, testRuntime } from "../../support/runtime.ts";

Deno.test("scripts call the reference servers", async ({ step }) => {
  await using folder = await scratchFolder({ "a.txt": "雪" });
  const mcp_servers = {
    everything: referenceServer("everything", ["stdio"]),
    filesystem: referenceServer("filesystem", [folder.path]),
    memory: referenceServer("memory", [folder.path], { env: { MEMORY_FILE_PATH: join(folder.path, "graph") } }),
  };
  const approval = { always_deny: ['^mcp_filesystem_write_file \\{"path":"kept'] };
  await using t = await testRuntime({ config: { mcp_servers, approval } });
  const result = async (code) => {
    const run = await t.python(code, { inputs: { folder: folder.path } });
    return run.error ?? run.result;
  };

  await step("a name without its prefix is suggested, even before its server has started", async () => {
    assert.match(await result("tools.read_graph()"), /nearest names are: mcp_memory_read_graph,/);
    for (const name of ["readGraph", "read_grpah", "memory.read_graph", "mcp__memory__read_graph"]) {
      await assert.rejects(t.call(name), { code: "unknown_tool", message: /names are: mcp_memory_read_graph,/ });
    }
  });

  await step("a model is told of every server's tools first, and then of the file tools", async () => {
    const [{ description }] = (await t.runtime.modelTools()).anthropic;
    const listed = Array.from(description.matchAll(/^(\w+)\(.* # \S/gm), ([, name]) => name);
    const served = t.runtime.listTools().map(({ name }) => name).filter((name) => name.startsWith("mcp_"));

    assert.deepEqual(listed.slice(0, served.length).sort(), served.sort());
    assert.ok(listed.includes("read_file") && listed.includes("terminal"), description);
    assert.match(description, /^mcp_filesystem_read_text_file\(.*\) -> Mcp<\{content: str\}> {2}# Read /m);
    assert.equal(description.match(/attachments/g).length, 1);
  });

  await step("all three at once", async () => {
    const entity = { name: "Ada", entityType: "person", observations: ["counts"] };

    assert.deepEqual(
      await result(`
text, _, *sums = _call_tools([
    ("mcp_filesystem_read_text_file", {"path": inputs["folder"] + "/a.txt"}),
    ("mcp_memory_create_entities", {"entities": [${JSON.stringify(entity)}]}),
    *[("mcp_everything_get_sum", {"a": n, "b": 1}) for n in range(20)],
])
[text["result"], tools.mcp_memory_read_graph()["structuredContent"]["entities"], [s["result"].split()[-1] for s in sums]]`),
      [
        "雪",
        [entity],
        Array.from({ length: 20 }, (_, n) => `${n + 1}.`),
      ],
    );
  });

  await step("null is absent, a number may be in quotes, and rules see the arguments in one order", async () => {
    const path = join(folder.path, "a.txt");
    assert.equal((await t.call("mcp_filesystem_read_text_file", { path, head: null })).result, "雪");
    assert.match((await t.call("mcp_everything_get_sum", { a: "1", b: 2 })).result, / 3\.$/);

    const prompt = { name: "args-prompt", arguments: { city: "Oslo", state: null } };
    assert.match((await t.call("mcp_everything_get_prompt", prompt)).messages[0].content.text, /Oslo\?$/);

    await assert.rejects(t.call("mcp_filesystem_write_file", { content: "", path: "kept" }), { code: "denied" });
  });

  await step("images, resources and prompts", async () => {
    const { attachments: [image] } = await t.call("mcp_everything_get_tiny_image");
    assert.deepEqual([image.type, image.mimeType, atob(image.data).slice(1, 4)], ["image", "image/png", "PNG"]);

    const { resources: [{ uri }], templates } = await t.call("mcp_everything_list_resources");
    assert.match((await t.call("mcp_everything_read_resource", { uri })).result, /^# /);
    assert.ok(templates.length > 0);

    assert.ok((await t.call("mcp_everything_list_prompts")).prompts.some(({ name }) => name === "args-prompt"));
    const { messages } = await t.call("mcp_everything_get_prompt", {
      name: "args-prompt",
      arguments: { city: "Oslo" },
    });
    assert.match(messages[0].content.text, /Oslo/);
  });

  await step("failures have their codes, and schemas their signatures", async () => {
    await assert.rejects(t.call("mcp_everything_get_sum", { a: "x" }), { code: "invalid_arguments" });
    await assert.rejects(t.call("mcp_filesystem_read_text_file", { path: "/" }), { code: "failed", message: /denied/ });
    await assert.rejects(t.call("mcp_everything_get_summ"), {
      code: "unknown_tool",
      message: /mcp_everything_get_sum/,
    });

    const { tools: [found] } = await t.call("search_tools", { query: "sum of two numbers" });
    assert.match(found.signature, /^mcp_everything_get_sum\(a: float, b: float\) -> \{result: str/);
  });

  await step("after one is killed", async () => {
    const isOurs = ({ command }) => command.includes("server-memory") && command.includes(folder.path);
    const [{ pid }] = (await childrenOf(Deno.pid)).filter(isOurs);
    Deno.kill(pid, "SIGKILL");
    await eventually(() => Promise.try(Deno.kill, pid, 0).then(() => false, () => true), "the host has seen it end");

    const code =
      '[tools.mcp_everything_echo(message="hi")["result"], "Ada" in tools.mcp_memory_read_graph()["result"]]';
    assert.deepEqual(await result(code), ["Echo: hi", true]);
  });
});

Deno.test("a server on HTTP is called, missed while it is away, and found again when it is back", async () => {
  const port = freePort();
  const { command, args } = referenceServer("everything", ["streamableHttp"]);
  async function start() {
    const child = new Deno.Command(command, { args, env: { PORT: `${port}` }, stdout: "null", stderr: "null" }).spawn();
    await eventually(
      () => Deno.connect({ hostname: "127.0.0.1", port }).then((link) => !link.close(), () => false),
      "it listens",
    );
    return child;
  }

  await using t = await testRuntime({
    config: { mcpServers: { web: { type: "http", url: `http://127.0.0.1:${port}/mcp` } } },
  });
  const echo = async () => (await t.call("mcp_web_echo", { message: "hi" })).result;

  for (let life = 0; life < 2; life++) {
    await using _server = await start();
    assert.deepEqual(await Promise.all([echo(), echo()]), ["Echo: hi", "Echo: hi"]);
  }
  await assert.rejects(echo(), { code: "unavailable", message: /mcp_servers\.web.*refused/s });
});
