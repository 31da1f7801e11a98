import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { simpleTool } from "../../support/tools.ts";

/** Takes the place of the real tool, as no server on loopback has both schemes on one port. */
const redirecting = simpleTool("http_request", ({ url, headers }) => {
  const location = new URL(url).searchParams.get("to");
  const answer = { status_text: "", encoding: "utf-8", body: headers.Authorization ?? "none" };
  return { ...answer, status: location ? 302 : 200, headers: location ? { location } : {} };
});

Deno.test("requests carries credentials through a redirect only to the same host, and never down to http", async () => {
  await using t = await testRuntime({ toolsets: [], tools: [redirecting] });
  const cases = [
    ["https://a.test/", "https://a.test/next", "key"],
    ["http://a.test/", "https://a.test/next", "key"],
    ["https://a.test/", "http://a.test/next", "none"],
    ["https://a.test/", "https://b.test/next", "none"],
  ];

  const code = `import requests
[requests.get(first, params={"to": to}, headers={"Authorization": "key"}).text for first, to, _ in inputs["cases"]]`;
  assert.deepEqual((await t.python(code, { inputs: { cases } })).result, cases.map(([, , sent]) => sent));
});
