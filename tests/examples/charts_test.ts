/** Real pandas, matplotlib and Pillow, which install themselves. All settings are the defaults. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { testCli } from "../support/cli.ts";
import { sizeOf, textOf } from "../support/displays.ts";
import { mcpClient } from "../support/mcp.ts";
import { testServer, TOKEN } from "../support/server.ts";
import { suite } from "../support/suite.ts";

const example = (name) => Deno.readTextFile(join(import.meta.dirname, "..", "..", "examples", name));

Deno.test("sales_chart.py turns a CSV file into a table and a chart", async () => {
  const files = {
    "examples/sales_chart.py": await example("sales_chart.py"),
    "examples/sales.csv": await example("sales.csv"),
  };
  await using cli = await testCli({ files });

  const { code, stderr } = await cli.run(["run", "examples/sales_chart.py"], undefined, { TMPDIR: cli.workspace });
  const [table, chart] = Array.from(stderr.matchAll(/^Display saved to (.*)$/gm), ([, path]) => path);

  assert.equal(code, 0, stderr);
  assert.match(stderr, /^2026-04 +1374\.75 +1228\.5 +1342\.75$/m);
  assert.match(await Deno.readTextFile(table), /^region +North +South +West\n/);
  assert.ok(sizeOf((await Deno.readFile(chart)).toBase64()).every((pixels) => pixels > 400));
});

let t;
const test = suite("charts", async () => t = await testServer());

test("an MCP client receives what plt.show() shows, as an image", async () => {
  const requestInit = { headers: { authorization: `Bearer ${TOKEN}` } };
  await using c = await mcpClient(new StreamableHTTPClientTransport(new URL(`${t.url}/mcp`), { requestInit }));

  const code = "import matplotlib.pyplot as plt\nplt.figure(facecolor='red')\nplt.plot([1, 4, 9])\nplt.show()";
  const call = { name: "execute_code", arguments: { code } };
  const { content: [{ text }, chart, ...others], structuredContent } = await c.client.callTool(call, {
    timeout: 600_000,
  });

  assert.deepEqual([structuredContent.error, structuredContent.stderr, others], [null, "", []]);
  assert.deepEqual([chart.type, chart.mimeType], ["image", "image/png"]);
  assert.ok(text.length < 1000, text);

  const { result } = await t.runtime.execute({
    code: "import base64, io, PIL.Image\nPIL.Image.open(io.BytesIO(base64.b64decode(inputs['png']))).getpixel((0, 0))",
    inputs: { png: chart.data },
  });
  assert.deepEqual(result, [255, 0, 0, 255]);
});

test("figures, axes, images and tables are displayed, whichever backend the script selects", async () => {
  const { error, stderr, result_repr, displays, output } = await t.runtime.execute({
    code: `
import matplotlib
matplotlib.use("Agg")
import matplotlib.pyplot as plt, pandas as pd, random
from PIL import Image

plt.figure("first", facecolor="blue"); plt.plot([1]); plt.figure("second", facecolor="lime"); plt.plot([2])
plt.pause(0.001)
plt.show()
plt.show()
print(plt.get_fignums())
plt.tight_layout()
plt.savefig("late.png")
print(Image.open("late.png").getpixel((0, 0)))

Image.new("CMYK", (3, 2)).show("cmyk")
display(Image.frombytes("RGB", (3000, 600), random.randbytes(5_400_000)), name="noise")
display(pd.DataFrame({"n": range(500)}), pd.Series([1.5], name="x"))

figure, axes = plt.subplots(1, 2, num="third", figsize=(2, 1))
figure.show()
display(axes)
axes[0].plot([3])
axes[0]`,
  });

  assert.deepEqual([error, stderr, output, result_repr], [null, "", "[]\n(0, 255, 0, 255)\n", "<Axes: >"]);
  assert.deepEqual(displays.map(({ mime_type, name }) => `${mime_type} ${name}`), [
    "image/png first.png",
    "image/png second.png",
    "image/png cmyk",
    "image/jpeg noise",
    "text/plain display-5.txt",
    "text/plain display-6.txt",
    ...Array(3).fill("image/png third.png"),
  ]);
  assert.deepEqual(sizeOf(displays[2].data), [3, 2]);
  assert.match(textOf(displays[4]), /^499 +499\n\n\[500 rows x 1 columns\]$/m);
  assert.equal(textOf(displays[5]), "0    1.5\nName: x, dtype: float64");
});
