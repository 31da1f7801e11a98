import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

import { scratchFolder, testRuntime } from "../../../support/runtime.ts";

export const ROOT = join(import.meta.dirname, "../../../..");
export const IS_LINUX = Deno.build.os === "linux";
export const HAS_SYSTEM_PYTHON = IS_LINUX && existsSync("/usr/bin/python3");
export const NOBODY = 65534;

/** The start of a command line under which these system calls fail, as they do in a container. */
export const denying = (...calls) => ["/usr/bin/python3", join(ROOT, "tests/support/deny_syscalls.py"), calls.join()];

/** Runs a Deno program with only these variables, and gives the JSON that it prints. */
export async function runProgram(command, env) {
  const [program, ...args] = command;
  const options = { args, cwd: "/", clearEnv: true, env: { PATH: "/usr/bin:/bin", DENO_DIR: await denoDir(), ...env } };
  const { success, stdout, stderr } = await new Deno.Command(program, options).output();

  assert.ok(success, new TextDecoder().decode(stderr));
  return JSON.parse(new TextDecoder().decode(stdout));
}

export async function denoDir() {
  const { stdout } = await new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).output();
  return JSON.parse(new TextDecoder().decode(stdout)).denoDir;
}

/** The start of a command line that runs as `nobody`, who may be unable to reach Deno and the project where they are. */
export async function asNobody(stash) {
  const paths = [ROOT, await denoDir(), dirname(Deno.execPath())];
  const closed = new Set(paths.flatMap((path) => ancestorsOf(path).find((it) => !(Deno.statSync(it).mode & 1)) ?? []));

  const script = [
    ...paths.map((path, n) => `mkdir -p ${stash}/${n}; mount --rbind ${path} ${stash}/${n}`),
    ...Array.from(closed, (path) => `mount -t tmpfs -o mode=755 tmpfs ${path}`),
    ...paths.map((path, n) => `mkdir -p ${path}; mount --rbind ${stash}/${n} ${path}`),
    `exec setpriv --reuid=${NOBODY} --regid=${NOBODY} --clear-groups "$@"`,
  ];
  return ["unshare", "--mount", "sh", "-ec", script.join("\n"), "sh"];
}

function ancestorsOf(path) {
  return path === "/" ? [] : [...ancestorsOf(dirname(path)), dirname(path)];
}

/** A runtime whose user has a made-up home folder, `userHome`, which starts with `userFiles`. */
export async function runtimeWithHome({ userFiles = {}, userHome, ...options } = {}) {
  await using stack = new AsyncDisposableStack();
  userHome ??= stack.use(await scratchFolder(userFiles)).path;

  const realHome = Deno.env.get("HOME");
  Deno.env.set("HOME", userHome);
  const t = stack.use(await testRuntime(options).finally(() => Deno.env.set("HOME", realHome)));

  const owned = stack.move();
  const sh = (cmd, more) => t.call("terminal", { cmd, ...more });
  return { ...t, userHome, sh, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}
