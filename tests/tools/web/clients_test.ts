import assert from "node:assert/strict";
import { realWheels } from "../../support/real_wheels.ts";
import { testRuntime } from "../../support/runtime.ts";
import { mockServer } from "../../support/stand_in.ts";

const CLIENTS = Deno.readTextFileSync(new URL("clients.py", import.meta.url));
const WHEELS = await realWheels({
  certifi: "2026.10.19.post1",
  "charset-normalizer": "3.5.3",
  idna: "3.22",
  requests: "2.34.2",
  urllib3: "2.8.1",
});

function apiServer() {
  let meeting = [];

  return mockServer(({ method, path, query, headers, text, request }) => {
    const echo = { method, path, text, tried: headers["x-try"], cookie: headers.cookie };
    const moved = { status: 302, headers: { location: "/echo", "set-cookie": "id=7" } };

    if (path === "/moved") return new Response(null, moved);
    if (path === "/bytes") return new Response(Uint8Array.of(0, 255, 10));
    if (path === "/never") return new Promise((resolve) => request.signal.onabort = () => resolve("late"));
    if (path === "/meet") {
      return new Promise((resolve) => {
        if (meeting.push(() => resolve(query.n)) < 3) return;
        meeting.forEach((leave) => leave());
        meeting = [];
      });
    }
    if (path !== "/echo") return undefined;

    const link = '</p?a=1,2>; rel="next", </z>; rel="last"';
    return Response.json({ ...echo, authorization: headers.authorization }, { headers: { link } });
  });
}

const expectedAt = (api) => ({
  urlopen: [200, `${api}/echo`, "application/json", "/echo"],
  chunked: { method: "PUT", path: "/echo", text: "aé", tried: "1" },
  bytes: [0, 255, 10],
  404: [404, "Not found"],
  barred: "PermissionError",
  get: [true, `${api}/echo?a=1&q=%E8%8C%B6+%26&n=1&n=2`, "application/json", "Basic bWU6cHc=", "/p?a=1,2"],
  json: { method: "POST", path: "/echo", text: '{"a": [1]}', tried: "2" },
  form: "a=b+c",
  manual: 302,
  content: [0, 255, 10],
  session: [[302], { method: "GET", path: "/echo", text: "", tried: "3", cookie: "id=7" }],
  raised: [`404 Client Error: Not Found for url: ${api}/absent`, "Not found"],
  timeout: true,
  together: ["0", "1", "2"],
});

for (const [which, packages] of [["its stand-in", []], ["the real package", WHEELS]]) {
  Deno.test(`urllib and requests go through http_request, with ${which}`, { ignore: !packages }, async () => {
    await using api = apiServer();
    await using barred = mockServer(() => "private");
    const sandbox = { python: { packages, index_url: barred.url, distribution_url: false } };
    await using t = await testRuntime({ config: { security: { allow_private_urls: [api.host] }, sandbox } });

    // Importing the real package is most of a run's cost, so its runs share a session.
    const session = packages.length > 0 ? "clients" : undefined;
    const python = (code) => t.python(code, { inputs: { api: api.url }, session });

    const run = await python(CLIENTS);
    assert.deepEqual([run.error, run.stderr], [null, ""]);
    assert.deepEqual(JSON.parse(run.output), expectedAt(api.url));

    // The barred request never arrives, and the one that is given up may not.
    assert.equal(run.tool_calls_made, api.requests.filter(({ path }) => path !== "/never").length + 2);

    for (const call of ["urllib.request.urlopen", "requests.get"]) {
      const { error } = await python(`import requests, urllib.request\n${call}("https://${barred.host}/")`);
      assert.match(error, /security\.allow_private_urls/);
    }
    assert.equal(barred.requests.length, 0);

    const { error } = await python("from requests.adapters import HTTPAdapter");
    assert.equal(/add 'requests' to sandbox\.python\.packages/.test(error), packages.length === 0);
  });
}

Deno.test("fetch goes through http_request", async () => {
  await using api = apiServer();
  await using t = await testRuntime({ config: { security: { allow_private_urls: [api.host] } } });

  const run = await t.js(
    `const { api } = inputs;
    const moved = await fetch(new URL("/moved", api));
    const manual = await fetch(api + "/moved", { redirect: "manual" });
    const post = (body) => fetch(api + "/echo", { method: "POST", body, headers: new Headers([["X-Try", 1]]) });
    const failure = (promise) => promise.catch((error) => [error.name, error.code]);
    return {
      moved: [moved.ok, moved.redirected, moved.url, moved.headers.get("Content-Type"), (await moved.json()).path],
      manual: [manual.status, manual.headers.getSetCookie()],
      posted: await (await post(new TextEncoder().encode("é"))).json(),
      form: (await (await post(new URLSearchParams({ a: "b c" }))).json()).text,
      bytes: [...new Uint8Array(await (await fetch(api + "/bytes")).arrayBuffer())],
      absent: await fetch(api + "/absent").then(async (answer) => [answer.ok, answer.status, await answer.text()]),
      together: await Promise.all([0, 1, 2].map(async (n) => (await fetch(api + "/meet?n=" + n)).json())),
      late: (await failure(fetch(api + "/never", { signal: AbortSignal.timeout(50) })))[0],
      barred: await failure(fetch(api.replace("127.0.0.1", "localhost"))),
    };`,
    { inputs: { api: api.url } },
  );

  assert.equal(run.error, null);
  assert.deepEqual(run.result, {
    moved: [true, true, `${api.url}/echo`, "application/json", "/echo"],
    manual: [302, ["id=7"]],
    posted: { method: "POST", path: "/echo", text: "é", tried: "1" },
    form: "a=b+c",
    bytes: [0, 255, 10],
    absent: [false, 404, "Not found"],
    together: ["0", "1", "2"],
    late: "TimeoutError",
    barred: ["TypeError", "denied"],
  });
});
