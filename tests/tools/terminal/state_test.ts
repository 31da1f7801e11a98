import assert from "node:assert/strict";
import * as fc from "fast-check";
import { defineTool, z } from "../../../mod.ts";
import { result, terminalSession } from "./terminal_session.ts";

const savedState = defineTool({
  name: "saved_state",
  description: "Gives the shell state that would be journalled, after restoring it if one is given.",
  effects: [],
  input: z.object({ restore: z.unknown().optional() }),
  run({ restore }, { scope }) {
    if (restore) scope.state.set("shell", restore);
    return scope.state.get("shell") ?? null;
  },
});

const ENDINGS = [
  "CHANGE",
  "CHANGE; exit 3",
  "set -eu; CHANGE; false",
  "set -a; CHANGE",
  "set -o posix; CHANGE",
  "trap 'echo bye' EXIT; CHANGE",
  "trap 'echo bye' EXIT; CHANGE; exit 3",
  "trap - EXIT; CHANGE; exit 3",
  "set -e; trap : EXIT ERR; f() { false; }; CHANGE; f",
  "exec >/dev/null 2>&1; CHANGE; exit",
  "CHANGE; exec >&- 2>&-",
  "yes >&2 & CHANGE; sleep 0.01",
];

for (const ending of ENDINGS) {
  Deno.test(`the folder and the variables carry over from: ${ending}`, async () => {
    await using t = await terminalSession();

    await t.sh(ending.replace("CHANGE", "cd a; export LINES_OF=$(seq 2000); unset HOME"));
    const after = await t.sh('pwd; [ "$LINES_OF" = "$(seq 2000)" ] && echo ${HOME-unset}');
    assert.deepEqual(after, result(`${t.workspace}/a\nunset\n`));
  });
}

Deno.test("a change is noticed however it is spelled", async () => {
  await using t = await terminalSession({ files: { "set.sh": "V=sourced" } });
  const spellings = {
    "export V=first": "first",
    "true&&V=plain": "plain",
    "V+=er": "plainer",
    "'ex'po\"rt\" 'V'=quoted": "quoted",
    ". ./set.sh": "sourced",
    "read V <<<read": "read",
    "printf -v V printed": "printed",
    "for V in loop; do :; done": "loop",
    "((V = 4))": "4",
    "[[ 1 -eq V++ ]]": "5",
    "un\\set V": "",
    "V=unexported; export W": "",
    "V=late; export >/dev/null V": "late",
    'export V="it\'s"\' "a"\n\t;\'': 'it\'s "a"\n\t;',
    'export V="\'"': "'",
    "export V=\"'a' b\"; exit 3": "'a' b",
    "export -n V": "",
    "export V=again UID OPTIND; export -n UID": "again",
    "V=passing true; export V | cat": "again",
    "cd / && unset V": "",
  };

  for (const [cmd, value] of Object.entries(spellings)) {
    await t.sh(cmd);
    assert.deepEqual([cmd, await t.out('printf %s "$V"')], [cmd, value]);
  }
});

Deno.test("a command that names its variables changes no other, and cannot misstate its folder", async () => {
  await using t = await terminalSession({ tools: [savedState] });

  await t.sh("export KEPT=1; echo UID OPTIND SHLVL");
  await t.sh("cd a && export EMPTY= UNSET");
  await t.sh("PWD=/");

  const env = { KEPT: "1", EMPTY: "", OLDPWD: t.workspace };
  assert.deepEqual(await t.call("saved_state", {}), { cwd: `${t.workspace}/a`, env });
});

Deno.test("any text survives in a variable, in any locale", async () => {
  await using t = await terminalSession();
  const awkward = fc.constantFrom("\n", "'", '"', "\\", "$", "`", "é", "😀", "\x1e", "\x1b", '\ndeclare -x B="1"\n');
  const text = fc.string({ unit: fc.oneof(awkward, fc.string({ unit: "binary", maxLength: 3 })) });

  const survives = fc.asyncProperty(text, fc.constantFrom("C", "C.UTF-8"), async (value, locale) => {
    fc.pre(!value.includes("\0"));
    await t.sh(`V=$(cat; echo .); export V LC_ALL=${locale}`, { stdin: value });
    assert.equal(await t.out('printf %s "$V$B"'), `${value}.`);
  });
  await fc.assert(survives, { seed: 1, numRuns: 60 });
});

Deno.test("folders with awkward names carry over, and so does the previous one", async () => {
  const name = "it's $(x) é\n";
  await using t = await terminalSession({ files: { [`${name}/file`]: "" } });

  await t.sh("cd it*");
  assert.equal(await t.out("pwd; cd -"), `${t.workspace}/${name}\n${t.workspace}\n`);
});

Deno.test("workdir holds for one call, and is relative to the workspace", async () => {
  await using t = await terminalSession();
  await t.sh("cd a");

  assert.equal(await t.out("pwd; cd /; export KEPT=1", { workdir: "b" }), `${t.workspace}/b\n`);
  assert.equal(await t.out("pwd", { workdir: "~" }), await t.out("echo ~"));
  assert.equal(await t.out("pwd; echo $KEPT"), `${t.workspace}/a\n1\n`);
  await assert.rejects(t.sh("echo ran", { workdir: "none" }), { code: "not_found", message: /none/ });
});

Deno.test("when the shell's folder has gone, one call fails and says that the shell is now in the workspace", async () => {
  await using t = await terminalSession();
  const gone = { code: "not_found", message: new RegExp(`brief, has gone.*now in ${t.workspace}\\.$`) };

  for (const more of [{}, { pty: true }, { background: true }]) {
    await t.sh("mkdir brief; cd brief; rmdir ../brief");
    await assert.rejects(t.sh("touch ran", more), gone);
    assert.equal(await t.out("ls ran"), "");
  }
  assert.deepEqual(await t.sh("pwd; mkdir brief"), result(`${t.workspace}\n`));
  assert.equal(await t.out("pwd"), `${t.workspace}\n`);
});

Deno.test("parallel calls overlap, start from the same state, and merge in dispatch order", async () => {
  await using t = await terminalSession();
  await t.sh("mkfifo gate");

  const first = t.sh("cat gate; echo ${WHO-nobody}; cd a; export WHO=first FIRST=1");
  await t.sh("cd b; export WHO=second SECOND=2");
  await t.sh("echo open > gate", { workdir: "." });

  assert.equal((await first).stdout, "open\nnobody\n");
  assert.equal(await t.out("pwd; echo $WHO $FIRST $SECOND"), `${t.workspace}/b\nsecond 1 2\n`);
});

Deno.test("the saved state holds only differences, no secret, and can be restored", async () => {
  const options = {
    tools: [savedState],
    homeFiles: { ".env": "GIVEN_TOKEN=s3cret-value\nOTHER_TOKEN=held-back\n" },
    config: { terminal: { env_passthrough: ["GIVEN_TOKEN"] } },
  };
  await using t = await terminalSession(options);

  await t.sh("export UNDONE=1; unset UNDONE");
  assert.equal(await t.call("saved_state", {}), null);

  await t.sh("export HEADER=none UNDONE=1");
  await t.sh('cd a; export HEADER="Bearer $GIVEN_TOKEN$OTHER_TOKEN" PLAIN=1; unset HOME UNDONE');
  assert.equal(await t.out("echo $HEADER"), "Bearer s3cret-value\n");

  const saved = await t.call("saved_state", {});
  assert.deepEqual(saved, { cwd: `${t.workspace}/a`, env: { HOME: null, OLDPWD: t.workspace, PLAIN: "1" } });

  await using other = await terminalSession(options);
  await other.call("saved_state", { restore: saved });
  assert.equal(await other.out("pwd; echo $PLAIN ${HOME-unset}"), `${t.workspace}/a\n1 unset\n`);
});
