import assert from "node:assert/strict";
import { pbkdf2Sync } from "node:crypto";
import { testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";

let t;
let server;
const test = suite("what the sandbox does not support", async () => {
  await using stack = new AsyncDisposableStack();
  t = stack.use(await testRuntime());
  server = stack.use(Deno.listen({ hostname: "127.0.0.1", port: 0 }));
  return stack.move();
});

const REFUSED = {
  "urllib.request, requests": [
    "import socket; socket.socket()",
    "import socket; socket.create_connection((HOST, PORT))",
    "import asyncio; await asyncio.open_connection(HOST, PORT)",
  ],
  "security.allow_private_urls": [
    "import urllib.request; urllib.request.urlopen(f'http://{HOST}:{PORT}')",
    "import urllib.request; urllib.request.urlopen(f'https://{HOST}:{PORT}')",
    "import http.client; http.client.HTTPConnection(HOST, PORT).request('GET', '/')",
    "import http.client; http.client.HTTPSConnection(HOST, PORT).request('GET', '/')",
  ],
  "`inputs`": ["input('Name? ')", "from getpass import getpass; getpass()"],
  "ThreadPoolExecutor": [
    "from multiprocessing import Pool; Pool(2)",
    "from multiprocessing.pool import Pool; Pool(2)",
    "import multiprocessing as mp; mp.get_context('spawn').Pool()",
    "import multiprocessing as mp; mp.Process(target=print).start()",
    "import multiprocessing as mp; mp.Queue()",
    "from concurrent.futures import ProcessPoolExecutor; ProcessPoolExecutor()",
  ],
  "subprocess.run": ["import os; os.fork()", "import os; os.execvp('true', ['true'])", "import os; os.getloadavg()"],
  "babel": ["import locale; locale.setlocale(locale.LC_NUMERIC, 'de_DE.UTF-8'); locale.atof('1.234')"],
  'set engine to "native"': [
    "import signal; signal.alarm(1)",
    "import hashlib; hashlib.scrypt",
    "import hashlib; hashlib.new('ripemd160')",
    "import resource",
    "len(range(10**10))",
    "import struct; struct.pack('L', 2**33)",
  ],
};

for (const [hint, scripts] of Object.entries(REFUSED)) {
  test(`Python: what cannot work fails at once, and points to ${hint}`, async () => {
    for (const code of scripts) {
      const { error } = await t.python(`HOST, PORT = "127.0.0.1", ${server.addr.port}\n${code}`, { engine: "wasm" });
      assert.ok(error?.split("\n").at(-1).includes(hint), `${code}\n${error}`);
    }
  });
}

test("Python: stdin is empty, and the harmless parts of those modules work", async () => {
  const run = await t.python(`
import multiprocessing, socket, sys, urllib.request
sys.stdin.read(), socket.inet_aton("1.2.3.4").hex(), urllib.request.urlopen("data:,hi").read().decode(), \\
    multiprocessing.cpu_count() > 0`);

  assert.deepEqual(run.result, ["", "01020304", "hi", true]);
});

test("Python: input() still reads a stdin that the script has set", async () => {
  const run = await t.python(`import io, sys\nsys.stdin = io.StringIO("a\\nb\\n")\ninput("? "), input()`);

  assert.deepEqual([run.result, run.output], [["a", "b"], "? "]);
});

test("Python: hashlib.pbkdf2_hmac agrees with OpenSSL", async () => {
  for (const [hash, length] of [["sha1", 45], ["sha256", 32], ["sha512", 7]]) {
    const run = await t.python(
      `import hashlib\nhashlib.pbkdf2_hmac("${hash}", b"pw" * 99, b"salt", 50, ${length}).hex()`,
    );
    assert.equal(run.result, pbkdf2Sync("pw".repeat(99), "salt", 50, length, hash).toString("hex"));
  }
});

test("a session keeps its context variables and its time zone, and no other run sees them", async () => {
  const session = { session: "settings" };
  const third = "from decimal import Decimal\nstr(1 / Decimal(3))";

  await t.python("import asyncio, decimal\ndecimal.getcontext().prec = 3", session);
  assert.equal((await t.python(third, session)).result, "0.333");
  await t.python("await asyncio.sleep(0)\ndecimal.setcontext(decimal.Context(prec=2))\n1 / 0", session);
  assert.equal((await t.python(third, session)).result, "0.33");
  assert.equal((await t.python(third)).result, `0.${"3".repeat(28)}`);

  const offset = "new Date(0).getTimezoneOffset()";
  await t.js('process.env.TZ = "Asia/Kathmandu"', session);
  assert.equal((await t.js(offset, session)).result, -330);
  assert.equal((await t.js(`delete process.env.TZ; ${offset}`, session)).result, (await t.js(offset)).result);
});

test("Python: a replay reads the same processor time and wall clock", async () => {
  const run = await t.python(`import time
times = [time.process_time(), time.time()]
time.sleep(0.001)
tools.list_files()
[*times, time.process_time(), time.time()]`);
  const replay = await t.runtime.runs.replay(run.run_id);

  assert.deepEqual([run.error, replay.error, replay.result], [null, null, run.result]);
});

test("common mistakes in calling a tool get a hint with the right form", async () => {
  const advice = {
    "import tools": /`tools` is a global/,
    'read_file(path="a")': /NameError.*\nTo call that tool, write tools\.read_file\(/,
    'tools.read_file("a")': /Name the arguments.* read_file\(path: str/,
    'tools.write_file("a", "text")': /Name the arguments.* write_file\(path: str/,
  };
  for (const [code, expected] of Object.entries(advice)) assert.match((await t.python(code)).error, expected);
  assert.equal((await t.runtime.execute({ code: "[1].length", language: "JS" })).result, 1);
});
