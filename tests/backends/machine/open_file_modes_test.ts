import assert from "node:assert/strict";
import { TALARIA, testCli } from "../../support/cli.ts";
import { testRuntime } from "../../support/runtime.ts";
import { HAS_SSHD, startSshd } from "../../support/sshd.ts";

/** Root may write to anything. */
const AS_USER = Deno.uid() === 0 ? ["setpriv", "--bounding-set", "-dac_override,-fowner"] : [];

const SCRIPT = `
import os
os.mkdir("folder")
with open("folder/a", "w") as file:
    file.write("older")
with open("folder/a", "w") as file:
    os.chmod("folder", 0o555)
    file.write("new")
os.chmod("folder", 0o755)

with os.fdopen(os.open("key", os.O_WRONLY | os.O_CREAT, 0o400), "w") as file:
    file.write("secret")
with open("log", "a") as file:
    os.chmod("log", 0o444)
    file.write("line")
print(*(f"{open(name).read()} {os.stat(name).st_mode & 0o700:o}" for name in ["folder/a", "key", "log"]))

try:
    open("key", "w").write("never")
except PermissionError:
    print("refused", open("key").read())`;

const PRINTED = "new 600 secret 400 line 400\nrefused secret\n";
const CLAIM = "a file that Python has open is written, whatever its mode and its folder's become";

Deno.test(`local: ${CLAIM}`, async () => {
  await using cli = await testCli({ files: { "a.py": SCRIPT } });

  const [program, ...args] = [...AS_USER, ...TALARIA, "run", "a.py"];
  const options = { args, cwd: cli.workspace, env: { TALARIA_HOME: cli.home } };
  const { stdout, stderr } = await new Deno.Command(program, options).output();

  assert.equal(new TextDecoder().decode(stdout), PRINTED, new TextDecoder().decode(stderr));
});

Deno.test(`ssh: ${CLAIM}`, { ignore: !HAS_SSHD }, async () => {
  await using sshd = await startSshd({ launcher: AS_USER });
  await using t = await testRuntime({
    config: { terminal: { backend: "ssh", cwd: "~/work", ssh: sshd.config } },
  });

  const { output, error } = await t.python(SCRIPT);
  assert.deepEqual({ output, error }, { output: PRINTED, error: null });
});
