/** What the client does in every runtime. Each case gets a client, the proxy that it connects through, and zod. */

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { Talaria, TalariaError, ToolError } from "../../../../rpc/clients/typescript/mod.js";
import { aborted, deferred, proxy } from "./support.js";

const ASKS = 'await tools.terminal({ cmd: "echo needs-approval" })';
const CATCH = "const attempt = (call) => call.catch((error) => [error.code, error.message]);";

export async function runCase(body, { url, token, z }) {
  const link = await proxy(url);
  const talaria = new Talaria({ url: link.url, token });
  const js = (code, options) => talaria.execute({ code, language: "javascript", ...options });

  try {
    await body({ talaria, js, link, z, connect: (options) => new Talaria({ url, token, ...options }) });
  } finally {
    await talaria[Symbol.asyncDispose]();
    await link.close();
  }
}

export const CASES = {
  async "a tool is a function, or has a zod schema or a JSON Schema"({ talaria, z }) {
    const tools = {
      plain: ({ a, b }) => a + b,
      nothing() {},
      typed: {
        inputSchema: z.object({ at: z.coerce.date(), n: z.number().default(2).refine((n) => n < 5, "Too many") }),
        execute: ({ at, n }) => at.getUTCFullYear() + n,
      },
      bare: {
        inputSchema: { type: "object", properties: { s: { type: "string" } }, required: ["s"] },
        execute: (x) => x,
      },
    };
    const code = `
def code_of(call):
    try: call()
    except ToolError as error: return error.code
[tools.plain(a=1, b=2), tools.nothing(), tools.typed(at="2020-05-05"), tools.bare(s="é"),
 code_of(lambda: tools.bare()), code_of(lambda: tools.typed(at="2020-05-05", n=7))]`;

    const { result, error } = await talaria.execute({ code, tools });
    assert.deepEqual(result, [3, null, 2022, { s: "é" }, "invalid_arguments", "invalid_arguments"], error);
  },

  async "a tool can start a run, but not in the session that waits for it"({ js }) {
    const inner = async ({ session }) => (await js("1", { session })).result;
    const code = `${CATCH} [await tools.inner({ session: "inner" }), await attempt(tools.inner({ session: "outer" }))]`;
    const { result } = await js(code, { tools: { inner }, session: "outer", reset: true });

    assert.equal(result[0], 1);
    assert.match(result[1][1], /"outer" is in use by the run that called/);
    assert.equal(await inner({ session: "outer" }), 1);
  },

  async "values stay exact, in both directions"({ talaria }) {
    const seen = [];
    const tools = {
      next({ n, text }) {
        seen.push(n, text);
        return { n: n + 1n, float: 1e20, map: new Map([["a", new Set([1])]]) };
      },
    };
    const code = `r = tools.next(n=inputs["n"], text='\\\\" 12345678901234567890')
[r["n"], type(r["float"]).__name__, r["map"], -2**53, 2**53 - 1, 0.1234567890123456]`;

    const { result } = await talaria.execute({ code, tools, inputs: { n: 2n ** 70n } });
    assert.deepEqual(seen, [2n ** 70n, '\\" 12345678901234567890']);
    assert.deepEqual(result, [2n ** 70n + 1n, "float", { a: [1] }, -(2n ** 53n), 2 ** 53 - 1, 0.1234567890123456]);
  },

  async "an error or an impossible result fails only its own call"({ js }) {
    const tools = {
      throws: () => Promise.reject(Object.assign(new Error("No such file."), { code: "ENOENT" })),
      coded: () => Promise.reject(new ToolError("not_found", "No such item.")),
      nan: () => ({ mean: NaN }),
      deep: () => Array.from({ length: 300 }).reduce((inner) => [inner], 1),
      fine: () => "fine",
    };
    const { result } = await js(`${CATCH} await Promise.all(inputs.names.map((name) => attempt(tools[name]())))`, {
      tools,
      inputs: { names: Object.keys(tools) },
    });

    assert.deepEqual(result.slice(0, 2), [["failed", "No such file."], ["not_found", "No such item."]]);
    assert.match(result[2][1], /"mean" is NaN/);
    assert.deepEqual([result[3][0], result[4]], ["limit_exceeded", "fine"]);
  },

  async "a result is never sent with its data missing"({ js }) {
    class Money {
      #cents = 5;
      get cents() {
        return this.#cents;
      }
    }
    const values = [new Date("never"), new Money(), Readable.from([]), () => 1, { then() {} }];
    const tools = {
      ...values.map((value) => () => [value]),
      5: () => new Map([[1, "a"], ["1", "b"]]),
    };
    const { result } = await js(`${CATCH} await Promise.all([0, 1, 2, 3, 4, 5].map((n) => attempt(tools[n]())))`, {
      tools,
    });

    assert.deepEqual(result.map(([, message]) => /.* is (.*), which JSON/.exec(message)?.[1]), [
      "an invalid Date",
      "of the type Money",
      "a stream or a cursor",
      "a function",
      "a Promise",
      "a Map with two keys that are the same as text",
    ]);
  },

  async "a tool can be a method or a generator, throw anything, and use any regular expression"({ js, z }) {
    const tools = {
      one: () => 1,
      async *count() {
        yield* [this.one(), 2];
      },
      data: () => Promise.reject({ status: 404 }),
      bare: () => Promise.reject(Object.create(null)),
      sku: { inputSchema: z.object({ id: z.string().regex(/^ab\-\d$/i) }), execute: ({ id }) => id },
    };
    const calls = 'tools.count(), tools.data(), tools.bare(), tools.sku({ id: "AB-1" }), tools.sku({ id: "x" })';
    const { result } = await js(`${CATCH} await Promise.all([${calls}].map(attempt))`, { tools });

    assert.deepEqual(result.slice(0, 2), [[1, 2], ["failed", "{ status: 404 }"]]);
    assert.deepEqual([result[2][0], result[3], result[4][0]], ["failed", "AB-1", "invalid_arguments"]);
  },

  async "a tool is aborted as soon as the script gives up on it"({ talaria }) {
    const stop = new AbortController();
    const hang = (_input, { signal }) => aborted(signal).then(() => stop.abort());
    const code = `import asyncio
task = asyncio.create_task(tools.hang())
await asyncio.sleep(0)
await tools.later()
task.cancel()
await asyncio.sleep(20)`;

    const run = await talaria.execute({ code, tools: { hang, later() {} }, signal: stop.signal });
    assert.equal(run.status, "interrupted");
  },

  async "a client that attaches takes the run over, so no call is made twice"({ js, talaria }) {
    const [made, gate] = [[], deferred()];
    let second;
    const look = (execute) => ({ effects: ["read"], execute });

    const first = js("await tools.look(); await tools.pay({ n: 1 }); await tools.pay({ n: 2 })", {
      tools: {
        pay: ({ n }) => made.push(["first", n]),
        look: look((_input, { runId }) => {
          // The call stays open until the first client has asked for it too.
          const hold = ({ n }) => (made.push(["second", n]), first.catch(() => {}));
          second = talaria.attach(runId, { tools: { pay: hold, look: look(() => gate.resolve()) } });
          return gate;
        }),
      },
    });
    await assert.rejects(first, { code: "taken_over", status: 412 });
    assert.deepEqual([(await second).status, made], ["success", [["second", 1], ["second", 2]]]);
  },

  async "a call takes one request on a kept connection, and so do 100 at once"({ js, link }) {
    const tools = { echo: ({ n }) => n };
    const { result } = await js(
      `for (let n = 0; n < 5; n++) await tools.echo({ n });
      (await Promise.all(Array.from({ length: 100 }, (_, n) => tools.echo({ n })))).reduce((a, b) => a + b)`,
      { tools },
    );

    assert.equal(result, 4950);
    assert.deepEqual([link.requests.length, link.connections], [7, 1]);
  },

  async "a slow call holds up no other, even one that is made later"({ js }) {
    const gate = deferred();
    const tools = { slow: () => gate, quick: () => 1, open: () => gate.resolve("opened") };
    const { result } = await js(
      `const slow = tools.slow();
      await tools.quick();
      await new Promise((resolve) => setTimeout(resolve, 60));
      await tools.open();
      await slow`,
      { tools },
    );
    assert.equal(result, "opened");
  },

  async "output arrives while the run goes on, and the result is the same"({ js }) {
    const heard = deferred();
    const printed = { stdout: "", stderr: "" };
    const onOutput = (text, stream) => heard.resolve(printed[stream] += text);
    const code =
      'console.log("a\\n\\nb\\u2028"); await tools.wait(); console.error("é"); process.stdout.write("end"); 1';
    const tools = { wait: () => heard };

    const run = await js(code, { tools, onOutput });
    assert.deepEqual(printed, { stdout: "a\n\nb\u2028\nend", stderr: "é\n" });
    assert.deepEqual({ ...run, run_id: 0, duration_seconds: 0 }, {
      ...await js(code, { tools }),
      run_id: 0,
      duration_seconds: 0,
    });
  },

  async "a signal cancels the run and its tools"({ js, talaria }) {
    const controller = new AbortController();
    const stopped = deferred();
    const hang = (_input, { signal }) => (controller.abort(), aborted(signal).then(stopped.resolve));

    const run = await js("await tools.hang()", { tools: { hang }, signal: controller.signal });
    await stopped;
    assert.deepEqual([run.status, (await talaria.runs.get(run.run_id)).status], ["interrupted", "interrupted"]);
    await assert.rejects(js("1", { signal: controller.signal }), { name: "AbortError" });
  },

  async "a run that someone else cancels is not resumed, and its tools are aborted"({ js, talaria }) {
    const stopped = deferred();
    const hang = (_input, { signal, runId }) =>
      talaria.runs.cancel(runId).then(() => aborted(signal)).then(stopped.resolve);

    assert.equal((await js("await tools.hang()", { tools: { hang } })).status, "interrupted");
    await stopped;
  },

  async "a callback that throws cancels the run"({ js, talaria }) {
    let id;
    const options = { tools: { hang: deferred }, onStart: (runId) => id = runId, onOutput: () => assert.fail("Mine") };

    await assert.rejects(js("console.log(1); await tools.hang()", options), /Mine/);
    assert.equal((await talaria.runs.get(id)).status, "interrupted");
  },

  async "so does one that throws an error of the client's"({ js, talaria }) {
    const fail = () => talaria.runs.get("missing");

    for (const callback of ["onStart", "onOutput", "clarify"]) {
      const options = { tools: { hang: deferred }, clarify: () => "Yes", [callback]: fail };
      const code = 'console.log(1); await tools.clarify({ question: "Go?" }); await tools.hang()';
      const { status, runId } = await js(code, options).catch((error) => error);
      assert.deepEqual([status, (await talaria.runs.get(runId)).status], [404, "interrupted"]);
    }
  },

  async "callbacks answer approvals and questions"({ js }) {
    const asked = [];
    const decisions = ["deny", "once"];
    const { result } = await js(
      `${CATCH} [(await attempt(${ASKS.slice(6)}))[0], (${ASKS}).stdout.trim(),
      (await tools.clarify({ question: "Which?", choices: ["a", "b"] })).user_response]`,
      {
        approve: ({ tool }) => (asked.push(tool), decisions.shift()),
        clarify: ({ question, choices }) => (asked.push(question), choices[1]),
      },
    );
    assert.deepEqual([result, asked], [["denied", "needs-approval", "b"], ["terminal", "terminal", "Which?"]]);
  },

  async "without a callback, the error says how to go on"({ js, talaria }) {
    const tools = { one: () => 1 };
    let output = "";
    const code = `console.log("before"); const one = await tools.one(); ${ASKS}; one + await tools.one()`;
    const error = await js(code, { tools, onOutput: (text) => output += text }).catch((error) => error);

    assert.ok(error instanceof TalariaError);
    assert.deepEqual([error.code, output], ["approval_required", "before\n"]);
    assert.ok(error.message.includes(`attach("${error.runId}", { tools, approve })`), error.message);
    assert.equal((await talaria.attach(error.runId, { tools, approve: () => "once" })).result, 2);
    await assert.rejects(js('await tools.clarify({ question: "Why?" })'), { code: "answer_required" });
  },

  async "a session keeps its variables, and displays come back"({ js }) {
    const session = crypto.randomUUID();
    await js("const total = await tools.forty()", { session, tools: { forty: () => 40 } });
    const run = await js('display("# Hi", { mimeType: "text/markdown", name: "a.md" }); total + await tools.two()', {
      session,
      tools: { two: () => 2 },
    });

    assert.deepEqual([run.result, run.displays], [42, [{
      mime_type: "text/markdown",
      data: btoa("# Hi"),
      name: "a.md",
    }]]);
  },

  async "lost responses and dropped connections repeat no call and lose no output"({ js, link, talaria }) {
    const made = [];
    let output = "";
    const metadata = { job: crypto.randomUUID() };
    const step = ({ n }) => (made.push(n), n === 2 && link.dropAll(), n);

    for (const pattern of [/^POST \/v1\/runs$/, /tool_results/, /tool_results/]) link.loseResponse(pattern);
    const run = await js("for (let n = 0; n < 5; n++) console.log(await tools.step({ n }))", {
      tools: { step },
      metadata,
      onOutput: (text) => output += text,
    });

    assert.deepEqual([run.status, made, output, link.losses], ["success", [0, 1, 2, 3, 4], "0\n1\n2\n3\n4\n", []]);
    assert.deepEqual((await talaria.runs.list({ metadata })).runs.map(({ run_id }) => run_id), [run.run_id]);
  },

  async "an episode's step takes effect once, although its response is lost"({ talaria, link }) {
    const row = { prompt: "Count.", check: "open('n').read() == inputs['answer']" };
    for (const pattern of [/^POST \/v1\/episodes$/, /step$/, /score$/]) link.loseResponse(pattern);
    const episode = await talaria.episode({ row, toolsets: ["execute_code", "file"], maxTurns: 3 });
    assert.deepEqual(episode.messages[1], { role: "user", content: "Count." });

    const call = { id: "a", name: "execute_code", arguments: { code: "open('n', 'a').write('1')" } };
    const { messages: [result] } = await episode.step({ tool_calls: [call] });
    assert.deepEqual([result.tool_call_id, JSON.parse(result.content).result, episode.done], ["a", 1, false]);

    assert.deepEqual(await episode.score({ answer: "1" }), { reward: 1, rewards: {}, check_error: "" });
    assert.deepEqual([(await episode.conversation()).length, episode.done, link.losses], [5, true, []]);
    for (const _ of [1, 2]) await episode.close();
    await assert.rejects(episode.conversation(), { code: "not_found" });
  },

  async "another client attaches, and repeats only what it may"({ talaria, connect }) {
    async function abandoned(code) {
      const first = connect();
      const leave = () => (first.close(), deferred());
      const tools = { look: { effects: ["read"], execute: leave }, pay: deferred };
      const error = await first.execute({ code, language: "javascript", tools }).catch((error) => error);

      assert.equal(error.code, "closed");
      return error.runId;
    }
    const tools = { look: { effects: ["read"], execute: () => "seen" }, pay: () => "paid" };
    const code = "await Promise.all([tools.look(), tools.pay()])";

    const id = await abandoned(code);
    await assert.rejects(talaria.attach(id), /started with the tool look/);
    assert.equal((await talaria.attach(id, { tools })).error_code, "outcome_unknown");
    assert.deepEqual((await talaria.runs.resume(id, { tools, retry: true })).result, ["seen", "paid"]);
    assert.deepEqual((await talaria.attach(await abandoned(code), { tools, retry: true })).result, ["seen", "paid"]);

    for (const effects of [[], ["network"], ["read", "network"]]) {
      const run = await talaria.attach(await abandoned(code), { tools: { ...tools, pay: { effects, execute() {} } } });
      assert.equal(run.error_code, effects.length === 0 ? null : "outcome_unknown");
    }
  },

  async "files go to and from a workspace as streams"({ js, talaria }) {
    const workspace = await talaria.workspaces.create({ files: { "a.bin": Uint8Array.of(0, 255) } });
    const chunks = Array.from({ length: 32 }, (_, n) => new Uint8Array(65_536).fill(n));
    const digest = async (stream) => {
      const hash = createHash("sha256");
      for await (const chunk of stream) hash.update(chunk);
      return hash.digest("hex");
    };

    assert.deepEqual(await workspace.upload("big", Readable.from(chunks)), { path: "big", size: 2 ** 21 });
    await workspace.upload("copy", await workspace.download("big"));
    await workspace.upload("in/a #1?%é.txt", new Blob(["tea"]));
    assert.equal(await digest(await workspace.download("copy")), await digest(chunks));
    await (await workspace.download("copy")).cancel();

    const run = await js('const fs = require("fs"); fs.writeFileSync("out", fs.readFileSync("in/a #1?%é.txt") + "!")', {
      workspace,
    });
    await workspace.remove("copy");
    assert.deepEqual([run.workspace, await workspace.readText("out")], [workspace.id, "tea!"]);
    assert.deepEqual(await workspace.readBytes("a.bin"), Uint8Array.of(0, 255));
    assert.deepEqual((await workspace.list()).files.map(({ path }) => path).sort(), [
      "a.bin",
      "big",
      "in/a #1?%é.txt",
      "out",
    ]);

    const broken = (async function* () {
      yield chunks[0];
      throw new Error("The source broke.");
    })();
    await assert.rejects(workspace.upload("out", broken), /The source broke/);
    assert.equal(await workspace.readText("out"), "tea!");
    await assert.rejects(workspace.download("../x"), /no path in a workspace/);

    await workspace[Symbol.asyncDispose]();
    await assert.rejects(workspace.upload("big", Readable.from(chunks)), { code: "not_found", status: 404 });
  },

  async "mistakes are named"({ js, talaria, connect, z }) {
    const closed = await proxy("http://127.0.0.1");
    await closed.close();

    await assert.rejects(connect({ url: closed.url }).execute({ code: "1" }), { code: "connection_failed" });
    const stranger = connect({ token: "wrong" });
    await assert.rejects(stranger.execute({ code: "1" }).finally(() => stranger.close()), { status: 401 });
    await assert.rejects(js("1", { timeot: 5 }), { code: "invalid_arguments", message: /timeot/ });
    await assert.rejects(js("1", { tools: { a: {} } }), /tools\.a: Pass a function/);
    await assert.rejects(js("1", { tools: { a: { inputSchema: { n: z.number() }, execute() {} } } }), /z\.object/);
    await assert.rejects(js("1", { tools: new Set([() => 1]) }), /tools: Pass a plain object, not an instance of Set/);
    await assert.rejects(js("1", { files: { a: undefined } }), /files\.a is undefined/);
    await assert.rejects(js("1", { workspace: Promise.resolve("a") }), /promise of one, await it/);
    await assert.rejects(talaria.runs.list({ metadata: { user: undefined } }), /metadata\.user is undefined/);
    assert.throws(() => connect({ baseUrl: "x" }), /no option baseUrl/);
  },
};
