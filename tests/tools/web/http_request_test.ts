import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { mockServer } from "../../support/stand_in.ts";

const OPEN = { security: { allow_private_urls: true } };

/** Another host to the policy, which this machine answers all the same. */
const elsewhere = ({ url }) => url.replace("127.0.0.1", "0.0.0.0");

Deno.test("http_request sends what it is given, and any status is a result", async () => {
  await using api = mockServer(({ path }) => {
    if (path === "/bytes") return new Response(Uint8Array.of(0xff, 0));
    const headers = [["content-type", "text/plain; charset=latin1"], ["set-cookie", "a=1"], ["set-cookie", "b=2"]];
    return new Response(Uint8Array.of(0xe9), { status: 418, headers });
  });
  await using t = await testRuntime({ config: OPEN });

  const { headers, ...answer } = await t.call("http_request", {
    url: `${api.url}/p?s=a%20b`,
    method: "post",
    params: { q: "a&b=c", n: [1, 2], unset: null },
    allow_redirects: false,
    headers: { "X-Try": 2, "Content-Length": "1" },
    json: { id: 12345678901234567890n },
  });
  assert.deepEqual(answer, {
    status: 418,
    status_text: "I'm a teapot",
    url: `${api.url}/p?s=a%20b&q=a%26b%3Dc&n=1&n=2`,
    set_cookie: ["a=1", "b=2"],
    body: "é",
    encoding: "text",
  });
  assert.equal(headers["content-type"], "text/plain; charset=latin1");

  const [seen] = api.requests;
  assert.deepEqual(
    [seen.method, seen.text, seen.headers["content-type"], seen.headers["x-try"]],
    ["POST", '{"id":12345678901234567890}', "application/json", "2"],
  );

  const bytes = await t.call("http_request", { url: `${api.url}/bytes`, method: "PUT", body_base64: "AP8=" });
  assert.deepEqual([bytes.body, bytes.encoding, [...api.requests[1].bytes]], ["/wA=", "base64", [0, 255]]);

  for (
    const bad of [{ headers: { a: "b\r\nc: d" } }, { method: "GET /" }, { body: "", json: 1 }, { body_base64: "!" }]
  ) {
    await assert.rejects(t.call("http_request", { url: api.url, ...bad }), { code: "invalid_arguments" });
  }
  assert.equal(api.requests.length, 2);
});

Deno.test("by default this machine is out of reach", async () => {
  await using api = mockServer(() => "private");
  await using t = await testRuntime();

  for (const tool of ["http_request", "web_extract"]) {
    await assert.rejects(t.call(tool, { url: api.url }), { code: "denied", message: /security\.allow_private_urls/ });
  }
  assert.equal(api.requests.length, 0);
});

Deno.test("only a write to another host asks, and an allow rule cannot be met by the body", async () => {
  await using api = mockServer(() => "done");
  const asked = [];
  const approve = ({ reason }) => (asked.push(reason), "deny");
  const approval = { always_allow: [`http_request \\{"url":"${elsewhere(api)}/open"`] };
  await using t = await testRuntime({ config: { ...OPEN, approval }, approve });
  const request = (url, method, more) => t.call("http_request", { method, url, ...more });

  await request(elsewhere(api), "GET");
  await request(elsewhere(api), "HEAD");
  await request(api.url, "DELETE");
  await request(`${elsewhere(api)}/open`, "POST");
  assert.deepEqual(asked, []);

  await assert.rejects(request(elsewhere(api), "POST", { json: { url: `${elsewhere(api)}/open` } }), {
    code: "denied",
  });
  assert.deepEqual(asked, [`It sends data to ${new URL(elsewhere(api)).host}, and may change something there.`]);
  assert.equal(api.requests.length, 4);
});

Deno.test("under safe it reads, and writes nowhere", async () => {
  await using api = mockServer(() => "read");
  await using t = await testRuntime({ config: OPEN, toolsets: ["web", "safe"] });

  assert.deepEqual(t.runtime.listTools().find(({ name }) => name === "http_request").effects, ["network"]);
  assert.equal((await t.call("http_request", { url: api.url })).body, '"read"');
  await assert.rejects(t.call("http_request", { url: api.url, method: "POST" }), { code: "denied", message: /safe/ });
  assert.equal(api.requests.length, 1);
});
