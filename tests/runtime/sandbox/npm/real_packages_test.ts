/** These come from this machine's registry, once, and then from the shared cache. */

import assert from "node:assert/strict";
import { testRuntime, writeFiles } from "../../../support/runtime.ts";
import { suite } from "../../../support/suite.ts";

let t, url;

const test = suite("real npm packages", async () => {
  await using stack = new AsyncDisposableStack();
  const echo = async (request) => Response.json([request.method, await request.text()], { status: 201 });
  const { addr } = stack.use(Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, echo));

  url = `http://127.0.0.1:${addr.port}/`;
  t = stack.use(await testRuntime({ config: { security: { allow_private_urls: [`127.0.0.1:${addr.port}`] } } }));
  return stack.move();
});

async function resultOf(code) {
  const { error, result } = await t.js(code, { language: "typescript", inputs: { url } });
  assert.equal(error, null);
  return result;
}

test("zod, csv-parse and lodash work together", async () => {
  const code = `import { z } from "zod"; import * as v4 from "zod/v4";
    import { parse } from "csv-parse/sync"; import _ from "lodash";

    const row = z.object({ city: z.string(), sales: z.coerce.number() });
    const rows: z.infer<typeof row>[] = parse('city,sales\\n"Köln, DE",2\\nOslo,3\\nOslo,4', { columns: true }).map((r) => row.parse(r));
    [_.mapValues(_.groupBy(rows, "city"), (group) => _.sumBy(group, "sales")), row.safeParse({}).error.name, v4.string === z.string]`;
  assert.deepEqual(await resultOf(code), [{ "Köln, DE": 2, Oslo: 7 }, "ZodError", true]);
});

test("axios and node-fetch make their requests through http_request", async () => {
  const code = `import axios from "axios"; import fetch from "node-fetch";
    const { status, data } = await axios.post(inputs.url, { a: 1 });
    const failure = await fetch(inputs.url, { signal: AbortSignal.abort() }).catch((error) => error.name);
    [status, data, await (await fetch(inputs.url, { method: "PUT", body: "b" })).json(), failure]`;
  assert.deepEqual(await resultOf(code), [201, ["POST", '{"a":1}'], ["PUT", "b"], "AbortError"]);
});

test("fetch sends a Request, and a body that is a stream", async () => {
  const code = `import { Readable } from "node:stream";
    const request = new Request(inputs.url, { method: "PUT", body: Readable.from(["a", Buffer.from("é")]), duplex: "half" });
    await Array.fromAsync((await fetch(request)).body.pipeThrough(new TextDecoderStream()))`;
  assert.deepEqual(await resultOf(code), ['["PUT","aé"]']);
});

test("the workspace's own copy of a package comes first, unless the run asks for a version", async () => {
  await writeFiles(t.workspace, {
    "node_modules/lodash/index.js": 'export const VERSION = await "own";',
    "package.json": '{"imports": {"#count": "./count.js"}}',
    "count.js": "export let count = 0; export const add = () => count++;",
  });
  const code =
    'import { VERSION } from "lodash"; import { add, count } from "#count"; let f; f?.(); add(); [VERSION[0], count]';

  const run = await t.js(code);
  assert.deepEqual([run.error, run.result], [null, ["o", 1]]);
  assert.deepEqual((await t.js(code, { packages: ["lodash@4"] })).result, ["4", 1]);

  await Deno.remove(`${t.workspace}/node_modules`, { recursive: true });
  assert.deepEqual((await t.runtime.runs.replay(run.run_id)).result, ["o", 1]);
});

test("a run that may not read files imports a package without a warning", async () => {
  await using safe = await testRuntime({ files: { "node_modules/lodash/index.js": "" }, toolsets: ["web"] });

  const run = await safe.js('require("lodash").sum([1, 2])');
  assert.deepEqual([run.error, run.result, run.stderr], [null, 3, ""]);
});

test("fs-extra inherits from the file streams, and linkedom reads RegExp.$1", async () => {
  const code =
    `import fs from "fs-extra"; import { parseHTML } from "linkedom"; import { text } from "node:stream/consumers";
    await fs.outputFile("site/a.html", "<!DOCTYPE html><html><b>é</b></html>");
    const { document } = parseHTML(await text(fs.createReadStream("site/a.html")));
    [document.doctype.name, document.querySelector("b").textContent]`;
  assert.deepEqual(await resultOf(code), ["html", "é"]);
});
