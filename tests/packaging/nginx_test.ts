/** Runs the nginx configuration of docs/deployment.md, with only its addresses and the certificate's folder changed. */

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { blocks } from "../docs/manual.ts";
import { eventually } from "../support/processes.ts";
import { findProgram, freePort } from "../support/programs.ts";
import { scratchFolder } from "../support/runtime.ts";
import { apiClient, testServer } from "../support/server.ts";
import { suite } from "../support/suite.ts";
import { outputOf } from "./new_user.ts";

const [NGINX, OPENSSL] = [findProgram("nginx"), findProgram("openssl")];
const TOKENS = { a: "a_the-first-token", b: "b_the-second-token" };

let servers, clients;

async function startNginx(folder, site) {
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
  const main = "daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {}";
  await Deno.writeTextFile(
    join(folder, "nginx.conf"),
    `${main} http { access_log off; ${temporary.join(" ")} ${site} }`,
  );

  return new Deno.Command(NGINX, { args: ["-p", folder, "-e", "stderr", "-c", "nginx.conf"], stdin: "null" }).spawn();
}

async function certificateIn(cwd) {
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out fullchain.pem " +
    "-subj /CN=talaria -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
  await outputOf(new Deno.Command(OPENSSL, { args: request.split(" "), cwd }));
  return await Deno.readTextFile(join(cwd, "fullchain.pem"));
}

const test = suite("two servers behind the manual's nginx configuration", async () => {
  await using stack = new AsyncDisposableStack();
  const folder = stack.use(await scratchFolder()).path;
  const serverFor = async (token) =>
    stack.use(await testServer({ config: { server: { tokens: { team: { token, toolsets: ["file"] } } } } }));
  servers = { a: await serverFor(TOKENS.a), b: await serverFor(TOKENS.b) };

  const client = stack.use(Deno.createHttpClient({ caCerts: [await certificateIn(folder)] }));
  const address = `127.0.0.1:${freePort()}`;
  const site = blocks("nginx")[0].code
    .replace("127.0.0.1:8642;", `${new URL(servers.a.url).host};`)
    .replace("127.0.0.1:8643;", `${new URL(servers.b.url).host};`)
    .replace("listen 443 ", `listen ${address} `)
    .replaceAll("/etc/ssl/talaria", folder);
  assert.doesNotMatch(site, /:864[23];|listen 443 /);
  stack.use(await startNginx(folder, site));

  const through = (token) => apiClient(`https://${address}`, token, { client });
  clients = { a: through(TOKENS.a), b: through(TOKENS.b), stranger: through("b_unknown") };
  await eventually(() => clients.a.get("/healthz").catch(() => false), "nginx listens");
  return stack.move();
}, { ignore: !NGINX || !OPENSSL });

test("each token's runs and sessions are on its own server", async () => {
  for (const name of ["a", "b"]) {
    const first = await clients[name].js(`globalThis.mine = "${name}"`, { session: "s" });
    const second = await clients[name].js("mine", { session: "s" });
    const { runs } = (await apiClient(servers[name].url, TOKENS[name]).get("/v1/runs")).body;

    assert.equal(second.result, name);
    assert.deepEqual(runs.map(({ run_id }) => run_id), [second.run_id, first.run_id]);
  }
  assert.equal((await clients.stranger.get("/v1/runs")).status, 401);
  assert.match((await clients.b.get("/", { authorization: "" })).body, /<title>/);
});

test("events arrive while the run goes on, and a request waits for its end", async () => {
  const { run_id } = await clients.b.js('console.log("begun"); await new Promise((end) => setTimeout(end, 200_000))', {
    wait: false,
  });
  const waiting = clients.b.get(`/v1/runs/${run_id}?wait=true`);
  const events = clients.b.events(run_id);

  assert.equal((await events.next()).value.data.text, "begun\n");
  await clients.b.post(`/v1/runs/${run_id}/cancel`);
  assert.deepEqual((await Array.fromAsync(events)).map(({ event }) => event), ["end"]);
  assert.equal((await waiting).body.status, "interrupted");
});

test("an upload reaches the server before it has ended, whatever its size and name", async () => {
  const part = new Uint8Array(8 << 20).fill(7);
  const name = "a b/100%?#é.bin";
  const { id } = (await clients.b.post("/v1/workspaces")).body;
  const path = `/v1/workspaces/${id}/files/${name.split("/").map(encodeURIComponent).join("/")}`;

  const hasArrived = () =>
    readdirSync(servers.b.home, { recursive: true })
      .some((file) => statSync(join(servers.b.home, file), { throwIfNoEntry: false })?.size >= part.length * 0.9);
  async function* parts() {
    yield part;
    await eventually(hasArrived, "the first part is on the server's disk");
    yield part;
  }
  const { body } = await clients.b.request(path, { method: "PUT", body: ReadableStream.from(parts()) });
  assert.deepEqual(body, { path: name, size: 2 * part.length });

  const downloaded = createHash("sha256").update(await (await clients.b.send(path)).bytes());
  assert.equal(downloaded.digest("hex"), createHash("sha256").update(part).update(part).digest("hex"));
});

test("a server that is down fails only its own tokens", async () => {
  await servers.b.server.close();
  assert.deepEqual([(await clients.a.get("/v1/runs")).status, (await clients.b.get("/v1/runs")).status], [200, 502]);
});
