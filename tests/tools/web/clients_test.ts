import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { realWheels } from "../../support/real_wheels.ts";
import { scratchFolder, testRuntime } from "../../support/runtime.ts";
import { mockServer } from "../../support/stand_in.ts";

const CLIENTS = Deno.readTextFileSync(new URL("clients.py", import.meta.url));
const WHEELS = await realWheels({
  aiohappyeyeballs: "2.7.1",
  aiohttp: "3.14.5",
  aiosignal: "1.4.0",
  anyio: "4.17.0",
  attrs: "26.1.0",
  certifi: "2026.10.19.post1",
  "charset-normalizer": "3.5.3",
  frozenlist: "1.8.0",
  h11: "0.16.0",
  httpcore: "1.0.9",
  httpx: "0.29.0",
  idna: "3.22",
  multidict: "7.3.0",
  propcache: "0.5.4",
  requests: "2.34.2",
  "typing-extensions": "4.16.0",
  urllib3: "2.8.1",
  yarl: "1.25.1",
});

async function* slowly(text) {
  for (const letter of text) yield await delay(100, new TextEncoder().encode(letter));
}

/** No authority has signed its certificate. */
async function untrustedServer() {
  await using folder = await scratchFolder();
  const making =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert -subj /CN=a " +
    "-addext basicConstraints=CA:FALSE";
  await new Deno.Command("openssl", { args: making.split(" "), cwd: folder.path }).output();

  const [key, cert] = ["key", "cert"].map((name) => Deno.readTextFileSync(`${folder.path}/${name}`));
  return mockServer(() => "secret", { key, cert });
}

function apiServer() {
  let meeting = [];

  return mockServer(({ method, path, query, headers, text, request }) => {
    const echo = { method, path, text, tried: headers["x-try"], cookie: headers.cookie };
    const moved = { status: 302, headers: { location: "/echo", "set-cookie": "id=7" } };

    if (path === "/moved") return new Response(null, moved);
    if (path === "/bytes") return new Response(Uint8Array.of(0, 255, 10));
    if (path === "/never") return new Promise((resolve) => request.signal.onabort = () => resolve("late"));
    if (path === "/gzip") return new Response(gzipSync("雪"), { headers: { "content-encoding": "gzip" } });
    if (path === "/late") return delay(200, "late");
    if (path === "/slow") return new Response(ReadableStream.from(slowly("abcdefghijk")));
    if (path === "/upload") {
      return request.formData().then(async (form) => [form.get("a"), ...await form.get("f").bytes()]);
    }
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

const IN_BOTH = { upload: ["é", 0, 255], gzip: "雪", slow: "abcdefghijk" };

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
  requests: { ...IN_BOTH, failures: ["ReadTimeout", "ConnectionError", "SSLError", "MissingSchema"] },
  httpx: { ...IN_BOTH, failures: ["ReadTimeout", "ConnectError", "ConnectError", "UnsupportedProtocol"] },
  retried: "RetryError",
  "read timeout": true,
  client: [[302], {
    method: "GET",
    path: "/echo",
    text: "",
    tried: "4",
    cookie: "id=7",
    authorization: "Basic bWU6cHc=",
  }, { id: "7" }],
  status: "HTTPStatusError",
  streamed: [[0, 255], [10]],
  async: [["0", "1", "2"], ["é"], "ReadTimeout"],
  aiohttp: [["0", "1", "2"], "/echo", "ClientConnectorError", "ClientConnectorCertificateError"],
});

/** What makes a native script like one that `auto` has moved there. */
const NATIVE_START = `import glob, sys
from talaria import http_clients
http_clients.install()
sys.path[:0] = glob.glob("lib/site-packages/*.whl")
`;

const DENIALS = `import asyncio, urllib.request, httpx, requests
reasons = []
for get in (urllib.request.urlopen, requests.get, httpx.get, httpx.AsyncClient().get):
    try:
        asyncio.run(get(inputs["barred"]))
    except Exception as error:
        reasons.append([type(error).__name__, "security.allow_private_urls" in str(error)])
reasons`;

Deno.test("Python's HTTP clients go through http_request, in both engines", { ignore: !WHEELS }, async () => {
  await using barred = mockServer(() => "private");
  await using untrusted = await untrustedServer();
  const closed = mockServer(() => "gone");
  await using wasmApi = apiServer();
  await using nativeApi = apiServer();
  await closed[Symbol.asyncDispose]();

  const allow_private_urls = [wasmApi.host, nativeApi.host, untrusted.host, closed.host];
  const sandbox = { python: { packages: WHEELS, index_url: barred.url, distribution_url: false } };
  const files = Object.fromEntries(WHEELS.map((path, at) => [`lib/site-packages/${at}.whl`, Deno.readFileSync(path)]));
  await using t = await testRuntime({ files, config: { security: { allow_private_urls }, sandbox } });

  async function check(engine, api, start = "") {
    const urls = { api: api.url, untrusted: untrusted.url, closed: closed.url, barred: `https://${barred.host}/` };
    const code = `${start}exec(inputs["clients"])\n${DENIALS}`;
    const run = await t.python(code, { engine, inputs: { ...urls, clients: CLIENTS } });

    assert.deepEqual([run.error, run.stderr], [null, ""]);
    assert.deepEqual(JSON.parse(run.output), expectedAt(api.url));
    assert.deepEqual(
      run.result,
      ["URLError", "ConnectionError", "ConnectError", "ConnectError"].map((name) => [name, true]),
    );

    // Five requests are denied, six cannot connect, and the four that are given up may not arrive.
    assert.equal(run.tool_calls_made, api.requests.filter(({ path }) => path !== "/never").length + 15);
  }
  await Promise.all([check("wasm", wasmApi), check("native", nativeApi, NATIVE_START)]);
  assert.deepEqual([barred.requests, untrusted.requests], [[], []]);
});

Deno.test("fetch and node:http go through http_request", async () => {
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

  const client = await t.js(
    `import http from "node:http"; import { once } from "node:events"; import { json } from "node:stream/consumers";
    const { api } = inputs, { hostname, port } = new URL(api);
    const moved = await new Promise((resolve) => http.get(api + "/moved", resolve));

    const post = http.request({ hostname, port, path: "/echo", method: "post", headers: { "X-Try": 2 } });
    post.write("é");
    const [answer] = await once(post.end("!"), "response");

    const late = http.get(api + "/never", { timeout: 20 }).on("timeout", () => late.destroy());
    const barred = http.get(api.replace("127.0.0.1", "localhost"));
    const codes = await Promise.all([late, barred].map(async (request) => (await once(request, "error"))[0].code));
    [moved.statusCode, moved.headers["set-cookie"], await json(answer), codes, http.STATUS_CODES[404]]`,
    { inputs: { api: api.url } },
  );

  assert.equal(client.error, null);
  assert.deepEqual(client.result, [
    302,
    ["id=7"],
    { method: "POST", path: "/echo", text: "é!", tried: "2" },
    ["ECONNRESET", "denied"],
    "Not Found",
  ]);
});
