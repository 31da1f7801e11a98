import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import project from "../../deno.json" with { type: "json" };
import manifest from "../../package.json" with { type: "json" };
import { packagesToFetch, SANDBOX_PACKAGES } from "../../runtime/sandbox/launch.ts";
import { scratchFolder } from "../support/runtime.ts";
import { outputOf, PROJECT } from "./new_user.ts";

const LAUNCHER = manifest.bin.talaria;

/** The launcher where npm would put it, with `deno` as the build that came with it. */
async function installed(deno) {
  const folder = await scratchFolder({
    [`a b/node_modules/talaria/${LAUNCHER}`]: await Deno.readFile(join(PROJECT, LAUNCHER)),
    ...deno && { "a b/node_modules/@deno/any/deno": deno },
  });
  const modules = join(folder.path, "a b", "node_modules");
  const talaria = join(folder.path, "talaria");

  await Deno.chmod(join(modules, "talaria", LAUNCHER), 0o755);
  if (deno) await Deno.chmod(join(modules, "@deno", "any", "deno"), 0o755);
  await Deno.symlink(`a b/node_modules/talaria/${LAUNCHER}`, talaria);
  return { ...folder, talaria, root: join(modules, "talaria") };
}

Deno.test("package.json agrees with deno.json and with CI's Deno", async () => {
  const [, denoVersion] = /^DENO_VERSION=(.*)$/m.exec(await Deno.readTextFile(join(PROJECT, ".ci", "run")));

  assert.equal(manifest.version, project.version);
  assert.deepEqual(new Set(Object.values(manifest.optionalDependencies)), new Set([denoVersion]));
  // Deno would take these for the checkout's own, and npm may refuse to run scripts.
  assert.deepEqual(["dependencies", "devDependencies", "scripts"].filter((key) => key in manifest), []);
});

Deno.test("the package takes every top-level folder but the tests", () => {
  const folders = Array.from(Deno.readDirSync(PROJECT)).filter(({ isDirectory }) => isDirectory).map(({ name }) =>
    name
  );
  assert.deepEqual(folders.filter((name) => !/^(\.|node_modules$)/.test(name) && !manifest.files.includes(name)), [
    "tests",
  ]);
});

Deno.test("every package of a sandbox is named where Deno will see it", () => {
  const nameOf = (specifier) => /^(@[^/]+\/)?[^/]+/.exec(specifier)[0];
  const named = Array.from(String(packagesToFetch).matchAll(/import\("([^"]+)"/g), ([, specifier]) => specifier);

  assert.deepEqual(new Set(named.map(nameOf)), new Set(SANDBOX_PACKAGES.map(nameOf)));
});

Deno.test("the launcher becomes the Deno that came with it, and keeps its arguments whole", async () => {
  await using npm = await installed('#!/bin/sh\nprintf "%s\\n" $$ "$@"');
  const child = new Deno.Command(npm.talaria, { args: ["a  b", "", "*"], stdout: "piped" }).spawn();
  const [pid, ...args] = new TextDecoder().decode((await child.output()).stdout).split("\n");

  assert.equal(Number(pid), child.pid);
  assert.deepEqual(args.slice(-6), [`${npm.root}/deno.json`, `${npm.root}/cli/main.ts`, "a  b", "", "*", ""]);
});

Deno.test("the launcher says what to do when there is no Deno", async () => {
  await using npm = await installed();
  const readlink = await outputOf(new Deno.Command("sh", { args: ["-c", "command -v readlink"] }));
  await Deno.symlink(readlink.trim(), join(npm.path, "readlink"));
  const { code, stderr } = await new Deno.Command(npm.talaria, { env: { PATH: npm.path } }).output();

  assert.equal(code, 127);
  assert.match(new TextDecoder().decode(stderr), /without --omit=optional, or put deno on PATH/);
});

Deno.test("the launcher runs a script from stdin, whatever project the current folder holds", async () => {
  await using folder = await scratchFolder({ "deno.json": "{ broken", "package.json": "{ broken" });
  const child = new Deno.Command(join(PROJECT, LAUNCHER), {
    args: ["run", "--language", "javascript", "-"],
    cwd: folder.path,
    env: { TALARIA_HOME: join(folder.path, "home"), PATH: `${dirname(Deno.execPath())}:${Deno.env.get("PATH")}` },
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  }).spawn();

  await new Blob(["console.log([1]); throw new Error('Stop')"]).stream().pipeTo(child.stdin);
  const { code, stdout, stderr } = await child.output();

  assert.match(new TextDecoder().decode(stderr), /^Error: Stop/m);
  assert.deepEqual([code, new TextDecoder().decode(stdout)], [1, "[ 1 ]\n"]);
});
