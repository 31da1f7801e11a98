import assert from "node:assert/strict";
import { join } from "node:path";
import { approver } from "../support/approver.ts";
import { testRuntime } from "../support/runtime.ts";
import { testServer } from "../support/server.ts";
import { files } from "./python_workspace.ts";
import { refill } from "./refill.ts";

const PIPELINES = join(import.meta.dirname, "python");
const NEED_LINUX = ["error_numbers.py", "time_formats.py"];

const inputs = { region: "north", threshold: 100, tags: ["a b", "ü"] };
const hasPython = await pythonIsInstalled();

async function pythonIsInstalled() {
  try {
    const args = ["-c", "import sys; sys.exit(sys.version_info < (3, 11))"];
    return (await new Deno.Command("python3", { args }).output()).success;
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return false;
    throw error;
  }
}

async function python3(file, { args = [], cwd, stdin = "" }) {
  const python = new Deno.Command("python3", {
    args: ["-B", "-S", "-X", "utf8", join(import.meta.dirname, file), ...args],
    cwd,
    clearEnv: true,
    env: { PATH: Deno.env.get("PATH") },
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  await new Blob([stdin]).stream().pipeTo(python.stdin);

  const { stdout, stderr, success } = await python.output();
  return { output: new TextDecoder().decode(stdout), errors: new TextDecoder().decode(stderr), success };
}

function onCPython({ url, token, workspace }, code) {
  return python3("python_shim.py", {
    cwd: workspace,
    stdin: JSON.stringify({ host: new URL(url).host, token, code, inputs }),
  });
}

Deno.test("a Python pipeline does the same as on CPython", { ignore: !hasPython }, async ({ step }) => {
  // Files are compared with their modes, and the sandbox takes the usual mask for granted.
  Deno.umask(0o022);

  const { approve, asked } = approver("once");
  await using t = await testRuntime({ approve });
  await using twin = await testServer();
  const workspaces = [t.workspace, twin.workspace];

  for (const name of Array.from(Deno.readDirSync(PIPELINES), (entry) => entry.name).sort()) {
    if (Deno.build.os !== "linux" && NEED_LINUX.includes(name)) continue;

    await step(name, async () => {
      const code = await Deno.readTextFile(join(PIPELINES, name));
      for (const workspace of workspaces) await refill(workspace, files);

      const [native, run] = await Promise.all([onCPython(twin, code), t.python(code, { inputs })]);
      assert.equal(asked.splice(0).length, name === "shutil_backup.py" ? 1 : 0, "only rmtree asks");
      assert.equal(native.success, !name.startsWith("failing_"), native.errors);
      assert.equal(run.error === null, native.success, run.output + run.error);
      assert.notEqual(native.output, "");
      assert.equal(run.output, native.output);

      const described = await python3("python_describe_files.py", { args: workspaces });
      assert.ok(described.success, described.errors);
      assert.deepEqual(...JSON.parse(described.output));
    });
  }
});
