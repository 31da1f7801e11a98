import assert from "node:assert/strict";
import { join } from "node:path";
import * as fc from "fast-check";
import { parseDotenv } from "../../../runtime/config/dotenv.ts";
import { setSecret } from "../../../runtime/config/set_secret.ts";
import { sampleHome } from "./sample_home.ts";

Deno.test(".env is read in its usual spellings, and a bad line is reported without its text", async () => {
  const lines = ["\uFEFF# keys", "export A=1", "B = two words # note", "C='x # $y'", 'D="two', 'lines\\t\\""', "E=a#b"];
  using sample = sampleHome("", [...lines, "F=", "sk-secret"].join("\r\n"));
  const { secrets, warnings } = await sample.load();

  assert.deepEqual(secrets, { A: "1", B: "two words", C: "x # $y", D: 'two\nlines\t"', E: "a#b", F: "" });
  assert.deepEqual(warnings, [`${sample.home}/.env:9: Ignored. Expected NAME=value, with any quotes closed.`]);
});

Deno.test("setSecret changes one variable and keeps the other lines", async () => {
  using sample = sampleHome("", '# keys\nexport A="old\nB=inside"\nC=3');
  await setSecret(sample.home, "A", "new");
  await setSecret(sample.home, "B", "two words");

  assert.equal(sample.read(".env"), "# keys\nexport A=new\nC=3\nB='two words'\n");
  assert.equal((await Deno.stat(join(sample.home, ".env"))).mode & 0o777, 0o600);
});

Deno.test("setSecret keeps the comment beside a value", async () => {
  using sample = sampleHome("", "A=1 # work\nB='# 2'# home\nC=a#b\n");
  for (const name of "ABC") await setSecret(sample.home, name, "new");

  assert.equal(sample.read(".env"), "A=new # work\nB=new # home\nC=new\n");
});

Deno.test("a broken link is reported when it is read, and stays a link when it is written", async () => {
  using sample = sampleHome();
  for (const name of [".env", "config.yaml"]) await Deno.symlink(`my${name}`, join(sample.home, name));

  const warningFor = (name) => `${sample.home}/${name}: Ignored. It is a link to my${name}, which does not exist.`;
  assert.deepEqual((await sample.load()).warnings, [".env", "config.yaml"].map(warningFor));

  await setSecret(sample.home, "A", "1");
  assert.deepEqual([sample.read("my.env"), sample.read(".env")], ["A=1\n", "A=1\n"]);
});

Deno.test("setSecret makes a home folder for its owner alone", async () => {
  using sample = sampleHome();
  const home = join(sample.home, "new");
  await setSecret(home, "A", "1");

  assert.equal((await Deno.stat(home)).mode & 0o777, 0o700);
});

Deno.test("any secret reads back", async () => {
  using sample = sampleHome("", "A=0\nZ='last'\n");
  const secret = fc.string({ unit: fc.constantFrom(..."an1 \n\r\t#='\"\\$`{}é😀\u2028") });

  const readsBack = fc.asyncProperty(secret, async (value) => {
    await setSecret(sample.home, "A", value);
    assert.deepEqual((await sample.load()).secrets, { A: value, Z: "last" });
  });
  await fc.assert(readsBack, { seed: 1 });
});

Deno.test("setSecret refuses what it could not read back", async () => {
  using sample = sampleHome("", "A='unclosed\n");

  await assert.rejects(setSecret(sample.home, "A=B", "1"), /cannot name a secret/);
  await assert.rejects(setSecret(sample.home, "B", "\0"), /NUL/);
  await assert.rejects(setSecret(sample.home, "B", "\n".repeat(3e6)), { name: "ConfigError", message: /than 4 MiB/ });
  await assert.rejects(setSecret(sample.home, "B", "# x"), /\.env:1: Close the quote/);
  assert.equal(sample.read(".env"), "A='unclosed\n");
});

Deno.test("a quoted value of many megabytes is read", () => {
  for (const [written, length] of [["a".repeat(2e7), 2e7], ["\\n".repeat(2 ** 21), 2 ** 21]]) {
    assert.equal(parseDotenv(`A="${written}"`).values.A.length, length);
  }
});
