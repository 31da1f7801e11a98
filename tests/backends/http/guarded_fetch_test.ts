import assert from "node:assert/strict";
import { createServer } from "node:net";
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync, zstdCompressSync } from "node:zlib";
import { securityConfig } from "../../../backends/http/config.ts";
import { guardedFetch } from "../../../backends/http/guarded_fetch.ts";
import { UrlGuard } from "../../../backends/http/url_guard.ts";
import { findProgram } from "../../support/programs.ts";
import { scratchFolder } from "../../support/runtime.ts";
import { mockServer } from "../../support/stand_in.ts";

const LIMITS = { maxBytes: 1000, timeoutSeconds: 20, signal: new AbortController().signal };
const loopback = () => Promise.resolve([{ address: "127.0.0.1", family: 4 }]);
const fetchOpenly = (url, more) =>
  guardedFetch(new UrlGuard({ allow_private_urls: true }, loopback), { url, ...LIMITS, ...more });
const redirect = (location, status = 302) => new Response(null, { status, headers: { location } });
const textOf = ({ bytes }) => new TextDecoder().decode(bytes);

Deno.test("a name is looked up once, and the connection goes to what the guard saw", async () => {
  await using site = mockServer(({ headers }) => new Response(headers.host));
  const named = site.host.replace("127.0.0.1", "site.test");
  const lookups = [];
  const guard = new UrlGuard({ allow_private_urls: [named] }, (host) => (lookups.push(host), loopback()));

  assert.equal(textOf(await guardedFetch(guard, { url: `http://${named}/`, ...LIMITS })), named);
  assert.deepEqual(lookups, ["site.test"]);
});

Deno.test("each redirect is checked, and a denied one is never requested", async () => {
  await using inner = mockServer(() => "private");
  await using site = mockServer(({ query }) => redirect(query.to));
  const guard = new UrlGuard({ allow_private_urls: [site.host] }, loopback);
  const via = (to) => guardedFetch(guard, { url: `${site.url}/?${new URLSearchParams({ to })}`, ...LIMITS });

  await assert.rejects(via(inner.url), { code: "denied", message: /loopback.*security\.allow_private_urls/ });
  await assert.rejects(via(inner.url.replace("127.0.0.1", "site.test")), { message: /site\.test leads to 127/ });
  await assert.rejects(via("file:///etc/passwd"), { code: "denied" });
  assert.equal(inner.requests.length, 0);
});

Deno.test("keys and writes do not follow a redirect to another origin", async () => {
  await using other = mockServer(() => "other");
  await using site = mockServer(({ path, query }) =>
    path === "/end" ? "own" : redirect(query.to, Number(query.status))
  );
  const headers = { Authorization: "Bearer k", "X-Api-Key": "k", Accept: "text/csv" };
  const post = (to, status) =>
    fetchOpenly(`${site.url}/?to=${to}&status=${status}`, { method: "POST", headers, body: Uint8Array.of(65) });
  const last = ({ requests }) => {
    const { method, text, headers } = requests.at(-1);
    return [method, text, headers.authorization, headers["x-api-key"], headers.accept];
  };

  assert.equal((await post(other.url, 307)).status, 307);
  assert.equal(other.requests.length, 0);
  await post(other.url, 303);
  assert.deepEqual(last(other), ["GET", "", undefined, undefined, "text/csv"]);
  await post("/end", 308);
  assert.deepEqual(last(site), ["POST", "A", "Bearer k", "k", "text/csv"]);
});

Deno.test("size, time and redirects are capped, and size counts after decompression", async () => {
  const packed = (coding, pack) => (size) =>
    new Response(pack("a".repeat(size)), { headers: { "content-encoding": coding } });
  const answers = {
    "/plain": (size) => new Response("a".repeat(size)),
    "/gzip": packed("gzip", gzipSync),
    "/br": packed("br", brotliCompressSync),
    "/zstd": packed("zstd", zstdCompressSync),
    "/deflate": packed("deflate", deflateSync),
    "/raw-deflate": packed("deflate", deflateRawSync),
    "/hops": (left) => left > 0 ? redirect(`/hops?n=${left - 1}`) : "there",
    "/stall": () => new Response(new ReadableStream({ start: (body) => body.enqueue(Uint8Array.of(1)) })),
  };
  await using site = mockServer(({ path, query }) => answers[path](Number(query.n)));

  for (const path of ["/plain", "/gzip", "/br", "/zstd", "/deflate", "/raw-deflate"]) {
    assert.equal(textOf(await fetchOpenly(`${site.url}${path}?n=1000`)), "a".repeat(1000));
    await assert.rejects(fetchOpenly(`${site.url}${path}?n=1001`), { code: "limit_exceeded" });
    assert.equal(textOf(await fetchOpenly(`${site.url}${path}?n=5`, { method: "HEAD" })), "");
  }
  assert.equal((await fetchOpenly(`${site.url}/hops?n=10`)).url.search, "?n=0");
  await assert.rejects(fetchOpenly(`${site.url}/hops?n=11`), { code: "limit_exceeded", message: /10 times/ });
  await assert.rejects(fetchOpenly(`${site.url}/stall`, { timeoutSeconds: 0.2 }), { code: "timeout" });
});

Deno.test("a write whose answer is lost is in doubt, and one that never connected is not", async () => {
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const url = `http://127.0.0.1:${listener.addr.port}/`;
  const hungUp = listener.accept().then((conn) => conn.read(new Uint8Array(999)).then(() => conn.close()));

  await assert.rejects(fetchOpenly(url, { method: "POST" }), { code: "outcome_unknown" });
  await hungUp;
  listener.close();
  await assert.rejects(fetchOpenly(url, { method: "POST" }), { code: "failed", message: /ECONNREFUSED/ });
});

Deno.test("https checks the certificate against the URL's name", { ignore: !findProgram("openssl") }, async () => {
  await using folder = await scratchFolder();
  const making = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert " +
    "-subj /CN=site.test -addext subjectAltName=DNS:site.test -addext basicConstraints=CA:FALSE";
  await new Deno.Command("openssl", { args: making.split(" "), cwd: folder.path }).output();

  const [key, cert] = ["key", "cert"].map((name) => Deno.readTextFileSync(`${folder.path}/${name}`));
  await using site = mockServer(() => new Response("secure"), { key, cert });
  const at = (name) => site.url.replace("127.0.0.1", name);
  await assert.rejects(fetchOpenly(at("site.test")), { code: "failed", message: /certificate/i });

  const program = `
    import { guardedFetch } from ${JSON.stringify(import.meta.resolve("../../../backends/http/guarded_fetch.ts"))};
    const guard = { resolve: () => [{ address: "127.0.0.1", family: 4 }] };
    for (const url of Deno.args) {
      const asked = guardedFetch(guard, { url, maxBytes: 9, timeoutSeconds: 20, signal: new AbortController().signal });
      console.log(await asked.then(({ status }) => String(status), ({ code }) => code));
    }`;
  const { stdout } = await new Deno.Command(Deno.execPath(), {
    args: ["eval", program, at("site.test"), at("other.test")],
    cwd: import.meta.dirname,
    env: { NODE_EXTRA_CA_CERTS: `${folder.path}/cert` },
  }).output();
  assert.equal(new TextDecoder().decode(stdout), "200\nfailed\n");
});

/** A server that answers with these very bytes, and then keeps the connection open. */
async function rawServer(answer) {
  const server = createServer((socket) => socket.on("error", () => {}).once("data", () => socket.write(answer)));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));

  const url = `http://127.0.0.1:${server.address().port}/`;
  return { url, [Symbol.asyncDispose]: () => new Promise((resolve) => server.close(resolve)) };
}

Deno.test("a body of no stated length that is cut short by the time limit is no answer", async () => {
  await using site = await rawServer("HTTP/1.0 200 OK\r\n\r\nThe start");
  await assert.rejects(fetchOpenly(site.url, { timeoutSeconds: 0.3 }), { code: "timeout" });
});

Deno.test("a compressed body that never starts runs out of time, and an empty one is empty", async () => {
  await using silent = await rawServer("HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n");
  await assert.rejects(fetchOpenly(silent.url, { timeoutSeconds: 0.2 }), { code: "timeout" });

  await using empty = await rawServer("HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 0\r\n\r\n");
  assert.equal(textOf(await fetchOpenly(empty.url)), "");
});

Deno.test("a length that is stated twice is an error with a hint", async () => {
  await using site = await rawServer("HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 2\r\n\r\nok");
  await assert.rejects(fetchOpenly(site.url), { code: "failed", message: /Content-Length.*browser_navigate/ });
});

Deno.test("a switch of protocol fails, and does not hang", async () => {
  await using site = await rawServer("HTTP/1.1 101 Go\r\nUpgrade: other\r\nConnection: upgrade\r\n\r\n");
  await assert.rejects(fetchOpenly(site.url), { code: "failed", message: /another protocol/ });
});

Deno.test("headers that browsers put up with are read", async () => {
  await using site = await rawServer(`HTTP/1.1 200 OK\nA: ${"a".repeat(30_000)}\nB: \x01\nContent-Length: 2\n\nok`);
  assert.equal(textOf(await fetchOpenly(site.url)), "ok");
});

Deno.test("a redirect's cookies go back to its own origin alone", async () => {
  await using other = mockServer(() => "other");
  await using site = mockServer(({ path }) =>
    new Response(null, {
      status: 302,
      headers: { location: path === "/" ? "/in" : other.url, "set-cookie": "b=2; Path=/" },
    })
  );
  await fetchOpenly(site.url, { headers: { cookie: "a=1; b=1" } });

  const cookies = [...site.requests, ...other.requests].map(({ headers }) => headers.cookie);
  assert.deepEqual(cookies, ["a=1; b=1", "a=1; b=2", undefined]);
});

Deno.test("a blocklist applies unless it is turned off", async () => {
  const guard = (more) =>
    new UrlGuard(securityConfig.parse({ website_blocklist: { domains: ["one.test"], ...more } }), loopback)
      .alsoAllowing(true);

  await assert.rejects(guard({}).resolve("http://one.test", LIMITS.signal), { code: "denied" });
  await guard({ enabled: false }).resolve("http://one.test", LIMITS.signal);
});

Deno.test("Hermes' website_blocklist holds, whatever else is allowed", async () => {
  const website_blocklist = { enabled: true, domains: ["https://www.One.test/path", "*.two.test"] };
  const guard = new UrlGuard(securityConfig.parse({ website_blocklist }), loopback).alsoAllowing(true);
  const hosts = ["one.test", "a.ONE.test.", "a.two.test", "two.test", "none.test"];
  const verdicts = hosts.map((host) =>
    guard.resolve(`http://${host}`, LIMITS.signal).then(() => "ok", ({ code }) => code)
  );

  assert.deepEqual([guard.isOpen, ...await Promise.all(verdicts)], [false, "denied", "denied", "denied", "ok", "ok"]);
  assert.throws(
    () => securityConfig.parse({ website_blocklist: { enabled: true, shared_files: ["sites.txt"] } }),
    /List their sites under domains/,
  );
});
