/** Scripts that should run to their end. `id` is unique to one piece of work, and `n` is a random number. */

import assert from "node:assert/strict";
import { expectRun } from "./casualty.ts";

/** Defines `shell`, which makes an error of a command that failed. */
export const SHELL = `
async function shell(cmd) {
  const { stdout, exit_code } = await tools.terminal({ cmd });
  if (exit_code !== 0) throw new Error("The command ended with " + exit_code);
  return stdout;
}`;

export async function python({ api, n, id }) {
  const code = `
import json
assert not hasattr(json, "mark"), "an earlier run shows through"
json.mark = True
print(inputs["id"])
sum(range(inputs["n"]))`;
  expectRun(await api.python(code, { inputs: { n, id } }), { result: n * (n - 1) / 2, output: `${id}\n` });
}

export async function javascript({ api, n, id }) {
  const code = "console.log(inputs.id); globalThis.total = (globalThis.total ?? 0) + inputs.n * 100";
  expectRun(await api.js(code, { inputs: { n, id } }), { result: n * 100, output: `${id}\n` });
}

export async function files({ api, n, id, name }) {
  const code = `
path, text = inputs["path"], inputs["id"] + "\\n" + "é\\n" * inputs["n"]
tools.write_file(path=path, content=text)
tools.patch(path=path, old_string=inputs["id"], new_string="patched " + inputs["id"])
tools.read_file(path=path)["content"]`;
  const run = await api.python(code, { inputs: { n, id, path: `${name}/notes.txt` } });
  expectRun(run, { result: `patched ${id}\n${"é\n".repeat(n)}`, tool_calls_made: 3 });
}

export async function append({ api, id, effects }) {
  const code = 'with open("effects.log", "a") as log:\n    log.write(inputs["id"] + "\\n")';

  effects.may(id);
  expectRun(await api.python(code, { inputs: { id } }), {});
  effects.must(id);
}

export async function terminal({ api, id, effects }) {
  const code = `${SHELL}
await shell("export MARK=" + inputs.id);
await shell("echo $MARK >> effects.log && sleep 0.05 && echo $MARK")`;

  effects.may(id);
  expectRun(await api.js(code, { inputs: { id } }), { result: `${id}\n` });
  effects.must(id);
}

export async function parallel({ api, id, name }) {
  const code = `
const each = (call) => Promise.all(inputs.texts.map((content, at) => call(inputs.name + "/" + at, content)));
await each((path, content) => tools.write_file({ path, content }));
await each(async (path) => (await tools.read_file({ path })).content)`;
  const texts = Array.from({ length: 8 }, (_, at) => `${id} ${at}`);
  expectRun(await api.js(code, { inputs: { name, texts } }), { result: texts, tool_calls_made: 16 });
}

/** A session has all that it was given, or says that it has lost it. */
export async function session({ api, id, name, memory, killer }) {
  const code = "globalThis.last = globalThis.next; globalThis.next = inputs.id; last ?? null";
  const { last, since } = memory;
  memory.last = undefined;
  memory.since = performance.now();

  const run = await api.js(code, { inputs: { id }, session: name, reset: last === undefined });
  const isLost = /session/i.test(run.stderr);
  if (isLost) assert.ok(killer.hasKilled(["javascript"], since), `With no kill: ${run.stderr}`);

  expectRun(run, { result: isLost ? null : last ?? null });
  memory.last = id;
}

export async function web({ api, id, pageUrl }) {
  const code = "(await tools.web_extract({ urls: [inputs.url] })).results[0].content";
  expectRun(await api.js(code, { inputs: { url: `${pageUrl}/${id}` } }), { result: `# Page\n\nThis is **${id}**.` });
}

export async function manyPages({ api, id, pageUrl }) {
  const names = [1, 2, 3, 4].map((at) => `${id}-${at}`);
  const code = "(await tools.web_extract(inputs)).results.map(({ title }) => title)";
  expectRun(await api.js(code, { inputs: { urls: names.map((name) => `${pageUrl}/${name}`) } }), { result: names });
}

export async function mcp({ mcpClient, n }) {
  expectRun((await mcpClient.js(`${n} * 3`)).structuredContent, { result: n * 3 });
}
