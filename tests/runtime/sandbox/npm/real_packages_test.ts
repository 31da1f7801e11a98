/** These come from this machine's registry, once, and then from the shared cache. */

import assert from "node:assert/strict";
import { testRuntime } from "../../../support/runtime.ts";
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

test("axios and node-fetch use the script's fetch", async () => {
  const code = `import axios from "axios"; import fetch from "node-fetch";
    const { status, data } = await axios.post(inputs.url, { a: 1 });
    const failure = await fetch(inputs.url, { signal: AbortSignal.abort() }).catch((error) => error.name);
    [status, data, await (await fetch(inputs.url, { method: "PUT", body: "b" })).json(), failure]`;
  assert.deepEqual(await resultOf(code), [201, ["POST", '{"a":1}'], ["PUT", "b"], "AbortError"]);
});
