import assert from "node:assert/strict";
import { basename, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { testCli } from "../../support/cli.ts";
import { GIF, PNG, textOf } from "../../support/displays.ts";
import { mcpClient } from "../../support/mcp.ts";
import { testServer, TOKEN } from "../../support/server.ts";
import { suite } from "../../support/suite.ts";
import { simpleTool, slow } from "../../support/tools.ts";

const SVG = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>';
const SECRET = "very-secret-value";
const IMAGE = { type: "image", data: PNG, mimeType: "image/png" };
const SHOT = { result: "A shot", attachments: [IMAGE], structuredContent: { copy: PNG } };
const png = (name) => ({ mime_type: "image/png", data: PNG, name });

const files = { "out/a.png": Uint8Array.fromBase64(PNG), "a.dat": Uint8Array.fromBase64(GIF), "fake.png": "<html>" };

let t;
const test = suite("displays", async () =>
  t = await testServer({
    files: { ...files, "key.txt": `key: ${SECRET}` },
    homeFiles: { ".env": `MY_KEY=${SECRET}\n` },
    tools: [simpleTool("shot", () => SHOT), simpleTool("deploy", () => "done", ["write"]), slow],
    config: { approval: { require_confirmation: ["^deploy "] } },
  }));

const execute = (code, options) => t.runtime.execute({ code, ...options });
const kinds = ({ displays }) => displays.map(({ mime_type, name }) => `${mime_type} ${name}`);

for (const engine of ["wasm", "native"]) {
  test(`Python on ${engine} displays paths, bytes, markup and attachments, and prints the rest`, async () => {
    const run = await execute(
      `
import io, pathlib
data = open("out/a.png", "rb").read()
display("out/a.png")
display(pathlib.Path("a.dat"), data, io.BytesIO(data))
display(inputs["svg"], name="../x/logo.svg")
display("# Title", mime_type="text/markdown")
display(tools.shot(), tools.shot()["attachments"][0])
display("Saved as chart.png", "v1.x", {"type": "image", "n": 1}, [], None, tools)
1 / 0`,
      { engine, inputs: { svg: SVG } },
    );

    assert.match(run.error, /ZeroDivisionError/);
    assert.equal(run.output, "Saved as chart.png\nv1.x\n{'type': 'image', 'n': 1}\n[]\nNone\n<tools>\n");
    assert.deepEqual(run.displays, [
      png("a.png"),
      { mime_type: "image/gif", data: GIF, name: "a.dat" },
      png("display-3.png"),
      png("display-4.png"),
      { mime_type: "image/svg+xml", data: btoa(SVG), name: "logo.svg" },
      { mime_type: "text/markdown", data: btoa("# Title"), name: "display-6.md" },
      png("display-7.png"),
      png("display-8.png"),
    ]);
    assert.deepEqual(t.runtime.runs.get(run.run_id).displays, run.displays);
  });

  test(`Python on ${engine} has a notebook's methods and IPython.display, in threads too`, async () => {
    const run = await execute(
      `
%matplotlib inline
from concurrent.futures import ThreadPoolExecutor
from IPython.display import display, Image, Markdown, HTML
data = open("out/a.png", "rb").read()
class Page:
    def _repr_png_(self): return None
    def _repr_html_(self): return "<b>é</b>"
class Bundle:
    def _repr_mimebundle_(self, include, exclude): return {"text/html": "no", "text/markdown": "yes"}, {}
class Picture:
    def _repr_png_(self): return data + b"last", {"width": 1}
display(Image("out/a.png", width=5), Markdown("*a*"), HTML("<i>a</i>"), Page(), Bundle())
with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda n: (tools.slow(ms=n), display(data, name="t")), range(4)))
Picture()`,
      { engine },
    );

    assert.equal(run.error, null);
    assert.deepEqual(kinds(run).slice(5), [...Array(4).fill("image/png t"), "image/png display-10.png"]);
    assert.deepEqual(run.displays[0], png("a.png"));
    assert.deepEqual(run.displays.slice(1, 5).map((one) => [one.mime_type, textOf(one)]), [
      ["text/markdown", "*a*"],
      ["text/html", "<i>a</i>"],
      ["text/html", "<b>é</b>"],
      ["text/markdown", "yes"],
    ]);
  });

  test(`on ${engine}, what cannot be displayed raises at the call, and says what to do`, async () => {
    const { result, displays } = await execute(
      `
def attempt(*values, **options):
    try: display(*values, **options)
    except Exception as error: return f"{getattr(error, 'code', type(error).__name__)}: {error}"
data = open("out/a.png", "rb").read()
[attempt("missing.png"), attempt("fake.png"), attempt(b"\\xfe\\0"), attempt("https://example.com/a.png"),
 attempt(data, name=5), attempt(data + bytes(70 * 2**20)), attempt(*[data] * 51)]`,
      { engine },
    );

    const expected = [
      /^FileNotFoundError: .*missing.png/,
      /^invalid_arguments: fake.png is not valid image\/png/,
      /^invalid_arguments: The data is not a PNG.*save it as a file/,
      /^invalid_arguments: display does not fetch a URL/,
      /^invalid_arguments: A display's name and type must be strings/,
      /^limit_exceeded: The data is larger than the 5 MiB.*Scale it down/,
      /^limit_exceeded: A run can have 50 displays.*another run/,
    ];
    expected.forEach((pattern, at) => assert.match(result[at], pattern));
    assert.equal(displays.length, 50);
  });
}

test("the sandbox gives matplotlib a backend that needs no browser, and a folder in memory", async () => {
  // Only what Pyodide's build of matplotlib does as it is imported. The real library is tested on the native engine.
  const { result, error } = await execute(`
import os, sys, tempfile
folder = tempfile.mkdtemp()
os.mkdir(f"{folder}/matplotlib")
open(f"{folder}/matplotlib/__init__.py", "w").write("""
import os
os.makedirs(os.environ["MPLCONFIGDIR"])
rcParams, rcParamsDefault, rcParamsOrig = ({"backend": "webagg"} for _ in range(3))
""")
open(f"{folder}/matplotlib/pyplot.py", "w").write("""
from matplotlib import rcParams
backend = rcParams["backend"]
show = savefig = pause = print
""")
sys.path.insert(0, folder)
exec("import matplotlib.pyplot as plt")
[plt.backend, os.environ["MPLCONFIGDIR"]]`);

  assert.deepEqual([error, result], [null, ["agg", "/talaria/tmp/matplotlib"]]);
});

test("JavaScript displays the same, and keeps its displays when it times out", async () => {
  const run = await execute(
    `
const bytes = Buffer.from("${PNG}", "base64");
require("fs").writeFileSync("big.png", Buffer.concat([bytes, Buffer.alloc(3_000_000)]));
display("out/a.png");
display(Buffer.concat([Buffer.from("xx"), bytes]).subarray(2), { name: "part.png" });
display(new Uint8Array(bytes).buffer);
display(await tools.shot());
display(inputs.svg);
display("a,b", { mimeType: "text/csv" });
display("big.png");
display(new Map([[1, 2]]));
display("Saved as chart.png");
for (const bad of ["missing.png", tools.shot(), new Uint8Array(6 * 2 ** 20)]) {
  try { display(bad); } catch (error) { console.log(error.code ?? error.message); }
}
await tools.slow({ ms: 60_000 });`,
    { language: "javascript", inputs: { svg: SVG }, timeout: 2 },
  );

  assert.equal(run.status, "timeout");
  assert.deepEqual(run.displays.slice(0, 4), ["a.png", "part.png", "display-3.png", "display-4.png"].map(png));
  assert.deepEqual(kinds(run).slice(4), ["image/svg+xml display-5.svg", "text/csv display-6.csv", "image/png big.png"]);
  assert.equal(Uint8Array.fromBase64(run.displays[6].data).length, 3_000_070);
  assert.deepEqual(run.output.trimEnd().split("\n"), [
    "Map(1) { 1 => 2 }",
    "Saved as chart.png",
    "ENOENT",
    "`await` is missing: display was given a promise.",
    "limit_exceeded",
  ]);
});

test("a returned MCP image becomes one display, and a library caller keeps the data", async () => {
  const returned = await execute('{"shots": [tools.shot(), tools.shot()]}');
  assert.deepEqual([returned.result, returned.displays], [{ shots: [SHOT, SHOT] }, [png("display-1.png")]]);

  const broken = await execute('{"type": "image", "data": "AAAA", "mimeType": "image/png"}');
  assert.deepEqual([broken.status, broken.displays], ["success", []]);
  assert.equal(broken.stderr, "[An image is not displayed. The data is not valid image/png.]\n");
});

test("a waiting, resumed and replayed run has each display once, and its events have no data", async () => {
  const waiting = await t.python('display("out/a.png"); tools.deploy(to="x"); display("a.dat")');
  const id = waiting.run_id;
  assert.deepEqual([waiting.status, waiting.displays], ["awaiting_approval", [png("a.png")]]);
  assert.deepEqual((await t.get(`/v1/runs/${id}`)).body.displays, [png("a.png")]);

  await t.post(`/v1/approvals/${waiting.approvals[0].id}`, { decision: "once" });
  const ended = await t.settled(id);
  assert.deepEqual([ended.status, ...kinds(ended)], ["success", "image/png a.png", "image/gif a.dat"]);
  assert.deepEqual((await t.runtime.runs.replay(id)).displays, ended.displays);

  const events = await Array.fromAsync(t.events(id));
  assert.deepEqual(events.at(-1).data.displays[0], { mime_type: "image/png", name: "a.png", bytes: 70 });
  assert.ok(!JSON.stringify([events, (await t.get("/v1/runs")).body]).includes(PNG));

  using store = new DatabaseSync(join(t.home, "store.db"));
  const holding = store.prepare(
    "SELECT entries.kind FROM entries JOIN runs ON run = number WHERE id = ? AND instr(data, ?)",
  );
  assert.deepEqual(holding.all(id, PNG).map(({ kind }) => kind), ["display"]);
});

test("a result keeps its floats beside displays, in the journal and for a model", async () => {
  const code = 'display("a.dat"); 2.0';
  const { content } = await (await t.runtime.modelTools()).call("execute_code", { code });
  const { run_id } = await t.python(code);

  assert.match(content, /"result":2\.0,/);
  assert.match(await (await t.send(`/v1/runs/${run_id}`)).text(), /"result":2\.0,/);
});

test("secrets are masked in text, and an image that holds one is hidden, in valid base64", async () => {
  const run = await t.python('display("key.txt", open("out/a.png", "rb").read() + open("key.txt", "rb").read())');
  const expected = ["key: [secret MY_KEY]", "This image/png is hidden, because it holds [secret MY_KEY]."];

  for (const shown of [run, t.runtime.runs.get(run.run_id), await t.runtime.runs.replay(run.run_id)]) {
    assert.deepEqual(shown.displays.map(textOf), expected);
  }
});

test("an MCP client gets images as blocks, text as text, and no base64 in either", async () => {
  const requestInit = { headers: { authorization: `Bearer ${TOKEN}` } };
  await using c = await mcpClient(new StreamableHTTPClientTransport(new URL(`${t.url}/mcp`), { requestInit }));

  const { content: [{ text }, ...blocks], structuredContent } = await c.js(`
    const tall = Buffer.from("${PNG}", "base64");
    tall.writeUInt32BE(9000, 20);
    for (const one of ["key.txt", ${JSON.stringify(SVG)}, tall]) display(one);
    await tools.shot()`);

  assert.deepEqual(blocks, [IMAGE]);
  assert.deepEqual(JSON.parse(text), structuredContent);
  assert.deepEqual(
    structuredContent.result,
    JSON.parse(JSON.stringify(SHOT).replaceAll(PNG, "[see display-4.png in displays]")),
  );
  assert.deepEqual(structuredContent.displays.map(({ text, note }) => text ?? note), [
    "key: [secret MY_KEY]",
    "You cannot be shown this type. To see a picture, display it as PNG.",
    "It is too large for you to be shown. To see it, scale it down.",
    undefined,
  ]);
});

Deno.test("the command line saves displays in a new folder, and prints their paths", async () => {
  const code = 'display("out/a.png"); display("out/a.png"); display(Buffer.from("a\\x1b[2J"), "../run.sh"); 7';
  await using cli = await testCli({ files: { ...files, "a.js": code } });
  const variables = { TMPDIR: cli.workspace };

  const { stdout, stderr } = await cli.run(["run", "a.js"], undefined, variables);
  const paths = Array.from(stderr.matchAll(/^Display saved to (.*)$/gm), ([, path]) => path);

  assert.equal(stdout, "7\n");
  assert.match(stderr, /^a\\e\[2J$/m);
  assert.deepEqual(paths.map((path) => basename(path)), ["a.png", "a-2.png", "run.sh.txt"]);
  assert.equal((await Deno.readFile(paths[1])).toBase64(), PNG);

  const { run_id, displays } = JSON.parse((await cli.run(["run", "a.js", "--json"])).stdout);
  assert.deepEqual(displays[0], png("a.png"));

  const [, again] = /^Displays\n {2}(.*)$/m.exec(
    (await cli.run(["runs", "show", run_id], undefined, variables)).stdout,
  );
  assert.notEqual(again, paths[0]);
  assert.equal((await Deno.readFile(again)).toBase64(), PNG);
});
