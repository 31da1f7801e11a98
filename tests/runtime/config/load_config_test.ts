import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { loadConfig } from "../../../runtime/config/load_config.ts";
import { sampleHome, schema } from "./sample_home.ts";

const HOME = Deno.env.get("HOME");

Deno.test("an absent or empty file, or an empty section, gives the defaults", async () => {
  for (const text of [undefined, "", "# nothing yet\n", "---\n", "terminal:\nsandbox:\n  memory_mb:\n"]) {
    using sample = sampleHome(text);
    const { config, file, warnings } = await sample.load();

    assert.deepEqual(config, schema.parse({}));
    assert.equal(file, sample.file);
    assert.deepEqual(warnings, []);
  }
});

Deno.test("a file that was asked for must exist and be a file", async () => {
  using sample = sampleHome();
  const { home, file } = sample;

  await assert.rejects(loadConfig(schema, { home, file }), { message: `The config file ${file} does not exist.` });
  await assert.rejects(loadConfig(schema, { home, file: home }), { message: `Cannot read ${home}: Is a directory.` });
});

Deno.test("overrides merge into maps, replace lists and are left unchanged", async () => {
  using sample = sampleHome("terminal:\n  timeout: 5\n  backend: docker\n  binds: [a, b]\n");
  const overrides = { terminal: { binds: ["c"], backend: undefined, extra: 1 } };
  const { config, warnings } = await sample.load(overrides);

  assert.deepEqual(config.terminal, { backend: "docker", timeout: 5, pty: false, binds: ["c"] });
  assert.equal(overrides.terminal.extra, 1);
  assert.match(warnings[0], /^The config option: terminal\.extra: Unknown key/);
  await assert.rejects(sample.load({ terminal: { timeout: "soon" } }), {
    message: "The config option: terminal.timeout: Expected a number.",
  });
});

Deno.test("the process's environment wins over .env", async () => {
  using sample = sampleHome("", "HOME=/elsewhere\nSAMPLE_KEY=abc\n");
  const { secrets, env } = await sample.load();

  assert.deepEqual(secrets, { HOME: "/elsewhere", SAMPLE_KEY: "abc" });
  assert.deepEqual([env.HOME, env.SAMPLE_KEY], [HOME, "abc"]);
});

Deno.test("braced variables expand anywhere, bare ones and ~ in paths, and nothing in approval", async () => {
  using sample = sampleHome(
    `terminal:
  timeout: \${SAMPLE_SECONDS}
  pty: \${SAMPLE_FLAG}
  note: ~ costs $SAMPLE_NAME or \${SAMPLE_NAME} \${SAMPLE_NESTED}
  binds: ["/scratch/$SAMPLE_NAME:/work", "~/code:~/code"]
sandbox:
  cache_dir: $SAMPLE_NAME
approval:
  always_allow: ["^ls( |$)", "\${SAMPLE_NAME}", "~/bin/$SAMPLE_NAME"]
`,
    "SAMPLE_SECONDS=2.5\nSAMPLE_FLAG=true\nSAMPLE_NAME=007\nSAMPLE_NESTED=${HOME}$&\n",
  );
  const { config, warnings } = await sample.load();

  assert.deepEqual(config.terminal, {
    backend: "local",
    timeout: 2.5,
    pty: true,
    note: "~ costs $SAMPLE_NAME or 007 ${HOME}$&",
    binds: ["/scratch/007:/work", `${HOME}/code:~/code`],
  });
  assert.equal(config.sandbox.cache_dir, "007");
  assert.deepEqual(config.approval.always_allow, ["^ls( |$)", "${SAMPLE_NAME}", "~/bin/$SAMPLE_NAME"]);
  assert.deepEqual(warnings, []);
});

Deno.test("an unset variable is named, and stays as written", async () => {
  using sample = sampleHome("terminal:\n  note: ${SAMPLE_UNSET}\n");
  const { config, warnings } = await sample.load();

  assert.equal(config.terminal.note, "${SAMPLE_UNSET}");
  assert.deepEqual(warnings, [
    `${sample.file}:2: terminal.note: The variable SAMPLE_UNSET is not set, in the environment or in .env.`,
  ]);
  await assert.rejects(sample.load({ terminal: { timeout: "${SAMPLE_UNSET}" } }), /SAMPLE_UNSET is not set/);
});

Deno.test("YAML 1.1 booleans, anchors and merge keys load", async () => {
  using sample = sampleHome("base: &base\n  pty: yes\n  note: no\nterminal:\n  <<: *base\n  timeout: 1_000\n");
  const { config } = await sample.load();

  assert.deepEqual(config.terminal, { backend: "local", timeout: 1000, pty: true, note: "no", binds: [] });
});

Deno.test("an unknown key is dropped, with a warning that names the nearest", async () => {
  using sample = sampleHome("terminal:\n  timeout: 5\n  timeot: 9\n");
  const { config, warnings } = await sample.load();

  assert.deepEqual(config.terminal, { backend: "local", timeout: 5, pty: false, binds: [] });
  assert.deepEqual(warnings, [
    `${sample.file}:3: terminal.timeot: Unknown key, ignored. The nearest known key is terminal.timeout.`,
  ]);
});

Deno.test("many unknown keys share one warning, and a typo among them still stands out", async () => {
  const foreign = Array.from({ length: 40 }, (_, index) => `section_${index}: {key: "\${SAMPLE_UNSET}"}\n`);
  using sample = sampleHome(`${foreign.join("")}model: x\nterminl: {timeout: 1}\n`);
  const { warnings } = await sample.load();

  assert.equal(warnings.length, 2);
  assert.match(warnings[0], /:42: terminl: .* is terminal\.$/);
  assert.match(warnings[1], /does not use: section_0, .*section_7 and 33 more\.$/);
});

const MISTAKES = [
  ["terminal:\n  backnd: docker\n", "2: terminal.backnd: Unknown key. The nearest known key is terminal.backend."],
  ["sandbox:\n  memory: 1\n", "2: sandbox.memory: Unknown key. The nearest known key is sandbox.memory_mb."],
  ["approval:\n  allow: []\n", "2: approval.allow: Unknown key. The nearest known key is approval.always_allow."],
  ["\naproval:\n  always_allow: []\n", "2: aproval: Unknown key. The nearest known key is approval."],
  ["Sandbox: {}\n", "1: Sandbox: Unknown key. The nearest known key is sandbox."],
  ["sandbox.memory_mb: 64\n", "1: sandbox.memory_mb: Unknown key. The nearest known key is sandbox."],
  ["terminal:\n\n  timeout: soon\n", "3: terminal.timeout: Expected a number."],
  ["terminal:\n  timeout: -1\n", "2: terminal.timeout: Too small: expected number to be >0."],
  ["sandbox:\n  memory_mb: 1.5\n", "2: sandbox.memory_mb: Expected a whole number."],
  ["terminal: docker\n", "1: terminal: Expected a section of keys and values."],
  ["- terminal\n", "1: Expected a section of keys and values."],
  ["approval:\n  always_allow:\n    - a\n    - (\n", "4: approval.always_allow[1]: This is not a regular expression."],
  ["toolsets:\n  cli:\n    - file\n    - 5\n", "4: toolsets.cli[1]: Expected text (put it in quotes)."],
  ["toolsets: file\n", "1: toolsets: Expected a section of keys and values, or a list, such as [a, b]."],
  ["terminal:\n\ttimeout: 1\n", "2: Invalid YAML. Tabs are not allowed as indentation."],
  ["sandbox:\n\u00a0 memory_mb: 64\n", "2: Invalid YAML. Replace the no-break or wide space with a plain one."],
  ["sandbox:\n  memory_mb:\u00a064\n", "2: Invalid YAML. Replace the no-break or wide space with a plain one."],
  ["```yaml\nsandbox: {}\n```\n", "1: Invalid YAML. Remove the Markdown fence."],
  ["sandbox: {}\nsandbox: {}\n", "2: Invalid YAML. Map keys must be unique."],
  ["toolsets:\n  - *.py\n", "2: Invalid YAML. *.py names no anchor; if it is text, put it in quotes."],
  ["toolsets: &a [*a]\n", "1: Invalid YAML. *a is inside its own anchor."],
  ["sandbox: {}\n---\nterminal: {}\n", "2: Invalid YAML. A second document starts here; remove the ---."],
];

Deno.test("a mistake is an error with file, line and key", async () => {
  for (const [text, message] of MISTAKES) {
    using sample = sampleHome(text);
    await assert.rejects(sample.load(), { name: "ConfigError", message: `${sample.file}:${message}` });
  }
});

Deno.test("a BOM, CRLF or UTF-16 changes nothing", async () => {
  const text = "terminal:\n  note: |\n    café\n    日本\n";
  const utf16 = (source) => Buffer.from(source, "utf16le");
  const marked = `\uFEFF${text}`;

  const variants = [marked, text.replaceAll("\n", "\r\n"), utf16(marked), utf16(marked).swap16(), utf16(text)];
  for (const variant of variants) {
    using sample = sampleHome(variant);
    assert.equal((await sample.load()).config.terminal.note, "café\n日本\n");
  }
});

Deno.test("a legacy encoding is refused with the line", async () => {
  using sample = sampleHome(Buffer.from("terminal:\n  note: café\n", "latin1"));

  await assert.rejects(sample.load(), {
    message: `${sample.file}:2: This is not valid UTF-8. Save the file as UTF-8.`,
  });
});

Deno.test("a variable may have a default, or be written as editors write it", async () => {
  using sample = sampleHome(undefined, "SAMPLE_SET=blue\nSAMPLE_EMPTY=\n");
  const cases = {
    "${SAMPLE_UNSET:-grey} ${SAMPLE_SET:-grey} ${SAMPLE_EMPTY:-grey}": "grey blue grey",
    "${env:SAMPLE_SET}, ${env:SAMPLE_UNSET:-http://a:1/b}": "blue, http://a:1/b",
    "<${SAMPLE_UNSET:-}${SAMPLE_EMPTY}>": "<>",
    "${SAMPLE_UNSET:-${SAMPLE_SET}} ${SAMPLE_UNSET:-{}}": "blue {}",
    "${SAMPLE_UNSET:-/opt}/$SAMPLE_SET": "/opt/blue",
  };

  for (const [note, expected] of Object.entries(cases)) {
    const { config, warnings } = await sample.load({ terminal: { note } });
    assert.deepEqual([config.terminal.note, warnings], [expected, []]);
  }

  const note = "${env:SAMPLE_UNSET} ${input:api-key}";
  const { config, warnings } = await sample.load({ terminal: { note } });
  assert.equal(config.terminal.note, note);
  assert.deepEqual(warnings.map((text) => /variable (\S+) is not set/.exec(text)[1]), [
    "SAMPLE_UNSET",
    "input:api-key",
  ]);
});
