import assert from "node:assert/strict";
import { join } from "node:path";
import { testCli } from "../support/cli.ts";

Deno.test("config set keeps comments, and config get prints the value in effect", async () => {
  await using cli = await testCli({ config: "# Mine\nterminal:\n  timeout: 5  # short\n" });
  const before = await cli.readConfig();

  assert.equal((await cli.run(["config", "set", "terminal.timeout", "60"])).code, 0);
  assert.equal(await cli.readConfig(), before.replace("timeout: 5", "timeout: 60"));

  assert.deepEqual(await cli.run(["config", "get", "terminal.timeout"]), { code: 0, stdout: "60\n", stderr: "" });
  assert.equal((await cli.run(["config", "get", "terminal.backend"])).stdout, "local\n");
});

Deno.test("a value is text where the key takes text, and YAML elsewhere", async () => {
  await using cli = await testCli();

  const settings = [
    ["terminal.cwd", "007: #1", "007: #1"],
    ["sandbox.reuse", "false", false],
    ["toolsets.hermes-cli", "[file, terminal]", ["file", "terminal"]],
  ];
  for (const [key, text, value] of settings) {
    await cli.run(["config", "set", key, text]);
    assert.deepEqual(JSON.parse((await cli.run(["config", "get", key, "--json"])).stdout), value);
  }
});

Deno.test("an upper-case key is a secret, and goes to .env", async () => {
  await using cli = await testCli();
  const before = await cli.readConfig();

  const saved = await cli.run(["config", "set", "SAMPLE_TOKEN", "s3cret #1"]);
  assert.deepEqual(saved, { code: 0, stdout: "", stderr: `Saved SAMPLE_TOKEN to ${join(cli.home, ".env")}.\n` });

  assert.equal((await cli.run(["config", "get", "SAMPLE_TOKEN"])).stdout, "s3cret #1\n");

  assert.equal((await cli.run(["config", "set", "SAMPLE_TOKEN", "-V3ry", "--json"])).code, 0);
  assert.equal(await Deno.readTextFile(join(cli.home, ".env")), "SAMPLE_TOKEN=-V3ry\n");
  assert.equal(await cli.readConfig(), before);
});

Deno.test("a bad key or value exits with 2 and saves nothing", async () => {
  await using cli = await testCli();
  const before = await cli.readConfig();

  const mistakes = [
    [["set", "terminal.timeot", "1"], /nearest known key is terminal.timeout/],
    [["set", "terminal.backend", "cloud"], /terminal.backend: .*"docker"/],
    [["set", "terminal.timeout", ""], /terminal.timeout/],
    [["set", "toolsets.hermes-cli", "file,web"], /Expected a list, such as \[a, b\]/],
    [["get", "sandbx"], /nearest known key is sandbox/],
    [["get", "SAMPLE_UNSET"], /SAMPLE_UNSET is not set/],
  ];
  for (const [args, message] of mistakes) {
    const { code, stderr } = await cli.run(["config", ...args]);

    assert.match(stderr, message);
    assert.equal(code, 2);
  }
  assert.equal(await cli.readConfig(), before);
});

Deno.test("processes that set different keys at once lose nothing", async () => {
  await using cli = await testCli();
  const platforms = ["a", "b", "c", "d"];
  await Promise.all(platforms.map((name) => cli.run(["config", "set", `toolsets.${name}`, "[file]"])));

  const { stdout } = await cli.run(["config", "get", "toolsets"]);
  assert.deepEqual(Object.keys(JSON.parse(stdout)).sort(), platforms);
});
