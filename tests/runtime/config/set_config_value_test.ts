import assert from "node:assert/strict";
import { join } from "node:path";
import * as fc from "fast-check";
import { setConfigValue, updateConfigValue } from "../../../runtime/config/set_config_value.ts";
import { sampleHome, schema } from "./sample_home.ts";

const LAID_OUT = `# My settings

terminal:
    backend:   local    # for now
    binds:
    # the code
    - a   # first
    - 'b'

    # timeout: 5

sandbox:   # later
toolsets: {cli: [file]}
`;

const EDITS = [
  ["terminal.backend", "docker", "local    #", "docker    #"],
  ["terminal.timeout", 7, "    - 'b'\n", "    - 'b'\n    timeout: 7\n"],
  ["terminal.note", "off", "    - 'b'\n", `    - 'b'\n    note: "off"\n`],
  ["terminal.binds", ["a", "b", "c"], "    - 'b'\n", "    - 'b'\n    - c\n"],
  ["terminal.binds", ["a"], "    - 'b'\n", ""],
  ["terminal.binds", [], "binds:\n    # the code\n    - a   # first\n    - 'b'\n", "binds: []\n"],
  ["sandbox.memory_mb", 64, "sandbox:   # later\n", "sandbox:   # later\n  memory_mb: 64\n"],
  ["toolsets.acp", ["web"], "[file]}", "[file], acp: [web]}"],
  ["approval.always_allow", ["^ls( |$)"], "[file]}\n", "[file]}\napproval:\n  always_allow:\n    - ^ls( |$)\n"],
];

Deno.test("an edit changes only the value's own lines", async () => {
  for (const [key, value, before, after] of EDITS) {
    using sample = sampleHome(LAID_OUT);
    await setConfigValue(schema, sample, key, value);

    assert.equal(sample.read(), LAID_OUT.replace(before, () => after));
  }
});

Deno.test("any text reads back, whatever the file's style, and other values stay", async () => {
  const files = [
    "",
    "# only a comment",
    "---\n",
    "{}",
    "terminal: {note: old}\nsandbox: {memory_mb: 1}\n",
    "terminal:\n  note: |\n    old\n\n  timeout: 3\n",
    "terminal:\n  note:\n  timeout: 3\n...\n",
    "base: &base\n  timeout: 3\nterminal: *base\n",
    "terminal:\n  note: old\n    and folded\n",
  ];
  const text = fc.string({ unit: fc.constantFrom(..."ab1 \n\r\t#:-,[]{}'\"\\|&*é😀\u2028"), maxLength: 60 });

  const readsBack = fc.asyncProperty(fc.constantFrom(...files), text, async (file, note) => {
    using sample = sampleHome(file);
    const { config } = await sample.load();
    await setConfigValue(schema, sample, "terminal.note", note);

    assert.deepEqual((await sample.load()).config, { ...config, terminal: { ...config.terminal, note } });
  });
  await fc.assert(readsBack, { seed: 1, numRuns: 150 });
});

Deno.test("a refused value leaves the file as it was", async () => {
  const text = "toolsets: [file]\n";
  using sample = sampleHome(text);

  const refusals = [
    ["terminal.timeout", "soon", "terminal.timeout: Expected a number. Nothing was saved."],
    ["terminal.timeot", 5, "terminal.timeot: Unknown key. The nearest known key is terminal.timeout."],
    ["terminal", { ptty: true }, /terminal\.ptty: Unknown key/],
    ["approval.always_allow", ["("], /always_allow\[0\]: This is not a regular expression/],
    ["terminal.note", "é".repeat(2 ** 21), /larger than 4 MiB, so nothing was saved/],
    ["toolsets.cli", ["web"], /toolsets: This is not a section/],
  ];
  for (const [key, value, message] of refusals) {
    await assert.rejects(setConfigValue(schema, sample, key, value), { name: "ConfigError", message });
  }

  assert.equal(sample.read(), text);
  assert.deepEqual(Array.from(Deno.readDirSync(sample.home), ({ name }) => name), ["config.yaml"]);
});

Deno.test("a file with two bad values can be fixed one at a time", async () => {
  using sample = sampleHome("terminal:\n  timeout: soon\n  backend: cloud\n");
  await setConfigValue(schema, sample, "terminal.timeout", 5);
  await setConfigValue(schema, sample, "terminal.backend", "local");

  assert.equal(sample.read(), "terminal:\n  timeout: 5\n  backend: local\n");
});

Deno.test("an edit keeps line ends, the mode and a symbolic link", async () => {
  using sample = sampleHome("terminal:\r\n  timeout: 1\r\n");
  const link = join(sample.home, "link.yaml");
  await Deno.symlink(sample.file, link);
  await Deno.chmod(sample.file, 0o640);

  await setConfigValue(schema, { home: sample.home, file: link }, "terminal.pty", true);

  assert.equal(sample.read(), "terminal:\r\n  timeout: 1\r\n  pty: true\r\n");
  assert.equal((await Deno.stat(sample.file)).mode & 0o777, 0o640);
  assert.equal((await Deno.lstat(link)).isSymlink, true);
});

Deno.test("writers that append at once lose nothing", async () => {
  using sample = sampleHome();
  const items = [..."abcdefghijkl"];

  const append = (item) => updateConfigValue(schema, sample, "terminal.binds", (list = []) => [...list, item]);
  await Promise.all(items.map(append));

  assert.deepEqual((await sample.load()).config.terminal.binds.toSorted(), items);
});
