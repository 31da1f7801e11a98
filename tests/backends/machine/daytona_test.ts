import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { randomBytes } from "node:crypto";
import { daytonaConfig } from "../../../backends/machine/daytona/config.ts";
import { openDaytona } from "../../../backends/machine/daytona/mod.ts";
import { HOLDER } from "../../../backends/machine/remote/transport.ts";
import { startDaytona } from "../../support/daytona.ts";
import { eventually, isRunning } from "../../support/processes.ts";
import { freePort } from "../../support/programs.ts";

const { signal } = new AbortController();
const IDENTITY = "0123456789ab";
const NAME = `talaria-${IDENTITY}`;

function test(name, body, options) {
  Deno.test(`daytona: ${name}`, { ignore: Deno.build.os !== "linux", ...options }, async () => {
    await using service = startDaytona();
    await using remotes = new AsyncDisposableStack();
    const warnings = [];

    async function open(config = {}, needs = {}) {
      return remotes.use(
        await openDaytona({
          config: daytonaConfig.parse({ api_url: service.url, ...config }),
          env: { DAYTONA_API_KEY: service.key },
          passed: {},
          hostWorkspace: "/nowhere",
          hostHome: "/nowhere",
          identity: IDENTITY,
          notify: ({ level, message }) => level === "warning" && warnings.push(message),
          signal,
          ...needs,
        }),
      );
    }

    await body({ service, open, warnings });
  });
}

const bytesOf = (stream) => new Response(stream).bytes();
const textOf = (stream) => new Response(stream).text();

async function run(remote, script) {
  const channel = await remote.exec(script, { signal });
  await channel.stdin.close();
  const text = await textOf(channel.stdout);
  await channel.close();
  return text;
}

test("a channel carries every byte in, and out on both streams", async ({ open }) => {
  const bytes = Buffer.concat([Buffer.from("\x01\x01\x01\n.\n!\n0\n\x02\x02\x02\0"), randomBytes(1_000_000)]);
  const channel = await (await open()).exec("tee copy; cat copy >&2", { signal });

  const [stdout, stderr] = await Promise.all([
    bytesOf(channel.stdout),
    bytesOf(channel.stderr),
    ReadableStream.from([bytes]).pipeTo(channel.stdin),
  ]);

  assert.deepEqual([bytes.equals(stdout), bytes.equals(stderr)], [true, true]);
});

test("a channel streams without line ends, and outlasts a dropped connection", async ({ service, open }) => {
  const channel = await (await open()).exec("cat", { signal });
  const writer = channel.stdin.getWriter();
  const reader = channel.stdout.getReader();

  for (const word of ["a", "bc", "def"]) {
    await writer.write(Buffer.from(word));
    assert.equal(Buffer.from((await reader.read()).value).toString(), word);
    service.find(NAME).guest.dropConnections();
  }

  await writer.close();
  assert.equal((await reader.read()).done, true);
});

test("outputs end while the input is open, and closing leaves background work alone", async ({ service, open }) => {
  const channel = await (await open()).exec("echo $$; exec sleep 600 >/dev/null 2>&1", { signal });
  const [pid] = await Promise.all([textOf(channel.stdout), textOf(channel.stderr)]);

  await channel.close();

  assert.equal(service.find(NAME).guest.sessions.size, 0);
  assert.equal(await isRunning(Number(pid)), true);
});

test("a sandbox that stops ends the streams, and the script is not run again", async ({ service, open }) => {
  const remote = await open();
  const channel = await remote.exec("echo once >> runs; echo begun; sleep 600", { signal });
  const reader = channel.stdout.getReader();
  await reader.read();

  await service.stop(service.find(NAME));

  assert.equal((await reader.read()).done, true);
  assert.equal(await run(remote, "cat runs"), "once\n");
});

test("the settings reach a new sandbox, in the service's units", async ({ service, open }) => {
  const settings = { region: "eu", image: "node:24", cpu: 1.5, memory_mb: 5120, disk_mb: 4000 };
  await run(await open({ ...settings, workspace: "ops", timeout_idle_seconds: 90 }), "true");

  const { target, buildInfo, cpu, memory, disk, autoStopInterval, autoDeleteInterval } = service.find("ops");
  assert.deepEqual(
    [target, buildInfo.dockerfileContent, cpu, memory, disk, autoStopInterval, autoDeleteInterval],
    ["eu", "FROM node:24\n", 2, 5, 4, 2, -1],
  );
});

test("a refused region or disk from Hermes' examples gives way, with a warning", async ({ service, open, warnings }) => {
  await run(await open({ region: "us-east-1", disk_mb: 51_200 }), "true");

  assert.deepEqual([service.find(NAME).target, service.find(NAME).disk], ["us", 10]);
  assert.deepEqual(warnings, [
    "Daytona refused the region us-east-1. Trying us.",
    "Daytona refused a disk of 50 GB. Trying 10 GB.",
  ]);
});

test("hosts that start together share one sandbox, and wake it together", async ({ service, open }) => {
  const hosts = [await open(), await open()];
  await Promise.all(hosts.map((host) => run(host, "echo here >> hosts")));
  await service.stop(service.find(NAME));

  const seen = await Promise.all(hosts.map((host) => run(host, "cat hosts")));

  assert.deepEqual(seen, ["here\nhere\n", "here\nhere\n"]);
  assert.equal(service.all().length, 1);
});

test("it wakes from every kind of sleep with its files", async ({ service, open }) => {
  const remote = await open();
  await run(remote, "echo kept > note");

  for (const state of ["stopping", "archived"]) {
    await service.stop(service.find(NAME), state);
    assert.equal(await run(remote, "cat note"), "kept\n", state);
  }
});

test("it hibernates after its host has gone, and the next host finds it", async ({ service, open }) => {
  const first = await open();
  await run(first, "echo kept > note");
  await first[Symbol.asyncDispose]();

  await service.pass(299);
  assert.equal(service.find(NAME).state, "started");
  await service.pass(1);
  assert.equal(service.find(NAME).state, "stopped");

  assert.equal(await run(await open({ timeout_idle_seconds: 600 }), "cat note"), "kept\n");
  assert.equal(service.find(NAME).autoStopInterval, 10);
});

async function passWithActivity(service, sandbox) {
  for (let beat = 0; beat < 3; beat++) {
    await service.pass(40);
    await eventually(() => service.idleSeconds(sandbox) === 0, "the host shows activity");
  }
}

test("a quiet command keeps it awake", async ({ service, open }) => {
  const channel = await (await open({ timeout_idle_seconds: 1 })).exec("cat; echo done", { signal });

  await passWithActivity(service, service.find(NAME));
  await channel.stdin.close();

  assert.equal(await textOf(channel.stdout), "done\n");
});

test("a background process keeps it awake until it ends", async ({ service, open }) => {
  const remote = await open({ timeout_idle_seconds: 1 });
  const pid = await run(remote, `exec -a ${HOLDER} sleep 600 &>/dev/null & echo $!`);
  const sandbox = service.find(NAME);

  await passWithActivity(service, sandbox);
  assert.equal(sandbox.state, "started");
  await run(remote, `kill ${pid}`);

  // A second a poll would never add up to a minute if the host went on looking three times a second.
  await eventually(() => service.pass(1).then(() => sandbox.state === "stopped"), "it hibernates");
});

test("a deleted sandbox is made again, with a warning", async ({ service, open, warnings }) => {
  const remote = await open();
  await run(remote, "touch note");
  await service.destroy(service.find(NAME));

  assert.equal(await run(remote, "ls; echo listed"), "listed\n");
  assert.deepEqual(warnings, [`The Daytona sandbox ${NAME} has been deleted. A new one starts without its files.`]);
});

test("each throwaway is new, has its row's image, and is deleted", async ({ service, open }) => {
  const config = { workspace: "ops", image: "debian" };
  const rows = [await open(config, { throwaway: { image: "node:24" } }), await open(config, { throwaway: {} })];
  for (const row of rows) assert.equal(await run(row, "ls; touch note; echo listed"), "listed\n");

  assert.deepEqual(
    service.all().map(({ buildInfo, autoDeleteInterval }) => [buildInfo.dockerfileContent, autoDeleteInterval]),
    [["FROM node:24\n", 0], ["FROM debian\n", 0]],
  );

  await service.destroy(service.all()[0]);
  await assert.rejects(run(rows[0], "true"), { code: "unavailable", message: /Run the row again/ });

  await rows[1][Symbol.asyncDispose]();
  assert.deepEqual(service.all(), []);
});

test("a throwaway that is given up while it starts is deleted", async ({ service, open }) => {
  const row = await open({}, { throwaway: {} });
  const starting = assert.rejects(run(row, "true"), { name: "AbortError" });
  await eventually(() => service.all().length === 1, "it is being created");

  await row[Symbol.asyncDispose]();

  await starting;
  assert.deepEqual(service.all(), []);
});

test("files go through the file API, which declines what it cannot do", async ({ service, open }) => {
  const remote = await open();
  await run(remote, "mkfifo pipe");
  const { home } = service.find(NAME).guest;
  const bytes = new Uint8Array(randomBytes(3_000_000));

  assert.equal(await remote.upload(`${home}/a $b`, bytes, signal), true);
  for (const [start, length] of [[0, 4e6], [0, 10], [1_000_001, 200_000], [2_999_990, 50], [4e6, 1]]) {
    const part = await remote.download(`${home}/a $b`, { start, length }, signal);
    assert.equal(Buffer.compare(part, bytes.subarray(start, start + length)), 0, `${length} from ${start}`);
  }

  for (const path of [home, `${home}/pipe`, `${home}/missing`]) {
    assert.equal(await remote.download(path, { start: 0, length: 1 }, signal), undefined, path);
  }

  assert.equal(await remote.upload(`${home}/two\nlines`, bytes, signal), false);
});

// On Deno, @daytona/sdk drops the response to an upload unread, so its body stays open until it is garbage-collected.
test("an upload that the service refuses is declined", async ({ service, open }) => {
  const remote = await open();
  await run(remote, "true");
  const { home } = service.find(NAME).guest;

  service.faults.refusesUploads = true;
  assert.equal(await remote.upload(`${home}/refused`, new Uint8Array(randomBytes(3_000_000)), signal), false);
}, { sanitizeResources: false });

test("either spelling of the secret works, and the sandbox never sees it", async ({ service, open }) => {
  for (const name of ["DAYTONA_API_KEY", "DAYTONA_API_TOKEN"]) {
    const variables = await run(
      await open({ api_url: `${service.url}/api/` }, { env: { [name]: service.key } }),
      "env",
    );

    assert.match(variables, /^HOME=/m);
    assert.equal(variables.includes(service.key), false);
  }
});

test("a missing key is named before any request", async ({ service, open }) => {
  await assert.rejects(open({}, { env: {} }), { code: "unavailable", message: /config set DAYTONA_API_KEY/ });
  assert.deepEqual(service.requests, []);
});

test("each failure to start names its cause and gives a hint", async ({ service, open }) => {
  const fails = async (message, ...settings) =>
    await assert.rejects(run(await open(...settings), "true"), { code: "unavailable", message });

  await fails(/Invalid credentials\. Set DAYTONA_API_TOKEN to a valid key/, {}, { env: { DAYTONA_API_TOKEN: "bad" } });
  await fails(/Check terminal\.daytona\.api_url/, { api_url: `http://127.0.0.1:${freePort()}` });
  await fails(/CPU request 64 exceeds/, { cpu: 64 });
  await fails(/bash: .*not found.*terminal\.daytona\.image/, { image: "scratch" });

  Object.assign(service.find(NAME), { state: "error", errorReason: "disk full" });
  await fails(/state error \(disk full\)\. Recover or delete it/);
});

test("it reaches only its API, whatever the environment and the working folder say", async ({ service }) => {
  const cwd = await Deno.makeTempDir();
  const strays = [];
  await using decoy = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    strays.push(url);
    return new Response();
  });

  const elsewhere = `http://127.0.0.1:${decoy.addr.port}`;
  const dotenv = `DAYTONA_API_URL=${elsewhere}\nDAYTONA_TARGET=eu\nDAYTONA_OTEL_ENABLED=true\n`;
  await Deno.writeTextFile(`${cwd}/.env`, dotenv);

  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", "--no-check", import.meta.resolve("../../support/daytona_host.ts"), service.url, service.key],
    env: { DAYTONA_OTEL_ENABLED: "true", OTEL_EXPORTER_OTLP_ENDPOINT: elsewhere },
    cwd,
  }).output().finally(() => Deno.remove(cwd, { recursive: true }));

  assert.deepEqual([success, Buffer.concat([stdout, stderr]).toString()], [true, "hello\n"]);
  assert.deepEqual(strays, []);
  assert.equal(service.all()[0].target, "us");
});
