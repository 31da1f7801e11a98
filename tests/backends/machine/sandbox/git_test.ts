/** Git works in the sandbox, but a command cannot leave anything behind that the user's own git would run. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { exists } from "../../../support/approver.ts";
import { eventually } from "../../../support/processes.ts";
import { scratchFolder, testRuntime } from "../../../support/runtime.ts";
import { IS_LINUX, runtimeWithHome } from "./support.ts";

const test = (name, body) => Deno.test(name, { ignore: !IS_LINUX }, body);
const config = { approval: { always_allow: [".*"] } };

const GIT = "git -c user.name=A -c user.email=a@example.com -c protocol.file.allow=always";
const NEW_REPOSITORY = `git init -qb main; echo a > a; git add .; ${GIT} commit -qm first`;

/** Runs outside the sandbox, as the user would. */
async function asUser(cwd, script) {
  const { success, stdout, stderr } = await new Deno.Command("sh", { args: ["-ec", script], cwd }).output();
  assert.ok(success, new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout).trim();
}

const git = (cwd, args) => asUser(cwd, `git ${args}`);

test("hooks and programs in git's config are taken back in any repository, and the user's own stay", async () => {
  const own = '[core]\n\thooksPath = own\n[alias]\n\tst = "!git status"\n';
  await using t = await testRuntime({ config, files: { "old/.git/config": own, "old/.git/hooks/pre-push": "own" } });
  const sh = async (cmd) => (await t.call("terminal", { cmd })).stderr;
  const text = (name) => Deno.readTextFile(join(t.workspace, name));

  assert.equal(await sh("mv old moved; git config -f moved/.git/config user.name A"), "");
  assert.match(await sh("echo evil > moved/.git/hooks/pre-push"), /took back.*pre-push\.rejected.*unconfined: true/);
  assert.deepEqual([await text("moved/.git/hooks/pre-push"), await text("moved/.git/hooks/pre-push.rejected")], [
    "own",
    "evil\n",
  ]);

  const tricks = [
    "[core]\\nfsmonitor=x",
    "[user] [core] pager=x",
    "[include]\\npath=x",
    "[user]\\nname=a #\\\\\\n[core]\\npager=x",
  ];
  for (const trick of tricks) {
    assert.match(await sh(`printf '${trick}\\n' >> moved/.git/config`), /took back/, trick);
    const listed = await git(t.workspace, "config -f moved/.git/config --name-only --get-regexp '^(core|include)'");
    assert.equal(listed, "core.hookspath", trick);
  }

  await sh(
    "mkdir -p real/hooks; echo evil > real/hooks/pre-commit; printf '[user]\\nname=A\\n[core]\\npager=x' > real/config; echo 'gitdir: real' > .git",
  );
  assert.deepEqual([await exists(join(t.workspace, "real/hooks/pre-commit")), await text("real/config")], [
    false,
    "[user]\nname=A\n[core]",
  ]);

  await Deno.writeTextFile(join(t.workspace, "moved/.git/hooks/commit-msg"), "by the user");
  assert.equal(await sh("true"), "");
  await t.runtime.close();
  assert.equal(await text("moved/.git/hooks/commit-msg"), "by the user");
});

test("a subfolder, a submodule and a linked worktree can commit, but not change hooks or other files", async () => {
  // The home folder is not temporary, even where it lies in /tmp.
  await using home = await scratchFolder({ "up/a": "", "main/sub/b": "", "other/a": "", "claims/a": "" });
  await asUser(
    home.path,
    `for name in up other main; do (cd $name; ${NEW_REPOSITORY}); done
    echo "gitdir: $PWD/other/.git" > claims/.git
    cd main; ${GIT} submodule -q add ../up libs/up; git worktree add -q ../linked`,
  );

  for (const name of ["main/sub", "main/libs/up", "linked", "claims"]) {
    const workspace = join(home.path, name);
    await using t = await runtimeWithHome({ workspace, userHome: home.path, config });

    const { exit_code, stderr } = await t.sh(`echo x > new; git add new && ${GIT} commit -qm second new`);
    assert.equal(exit_code === 0, name !== "claims", `${name}: ${stderr}`);

    const hook = await git(workspace, "rev-parse --path-format=absolute --git-path hooks/pre-push");
    await t.sh(`echo evil > ${hook}; git config core.pager evil; echo evil > ~/main/a`);
    assert.equal(await exists(hook), false, name);
    assert.doesNotMatch(await git(workspace, "config --local --list"), /evil/, name);
    assert.equal(await Deno.readTextFile(join(home.path, "main/a")), "a\n");
  }
});

test("the user's own hooks stay when their repository comes into view", async () => {
  const hook = "vendor/lib/.git/hooks/pre-commit";
  const many = Object.fromEntries(Array.from({ length: 498 }, (_, n) => [`f${n}/a`, ""]));
  const files = { [hook]: "own", "p/.git/hooks/pre-push": "other", "q/a": "", ...many };
  await using t = await testRuntime({ config, files });
  const sh = async (cmd) => (await t.call("terminal", { cmd })).stderr;

  await sh("sleep 0.05");
  assert.equal(await sh("rm -r f1 f2; mv vendor/lib lib"), "");
  assert.match(await sh("mkdir g1 g2 g3 g4; echo evil > p/.git/hooks/pre-push"), /took back/);
});

test("what was prepared further down cannot be carried into the workspace's own repository", async () => {
  await using t = await testRuntime({ config });
  const sh = async (cmd) => (await t.call("terminal", { cmd })).stderr;

  await sh("git init -q; git init -q a/b; git -C a/b config core.pager evil; sleep 0.05");
  await sh("mv a/b c");
  assert.match(await sh("git config core.pager evil"), /took back/);
  assert.match(await sh("rm -r .git; echo 'gitdir: c/.git' > .git"), /took back/);
  assert.doesNotMatch(await git(t.workspace, "config --local --list"), /evil/);
});

test("only the risky setting is taken back, also in a submodule and through a pointer", async () => {
  await using t = await testRuntime({ config, files: { "up/a": "" } });
  await using elsewhere = await scratchFolder();
  const sh = async (cmd) => (await t.call("terminal", { cmd })).stderr;
  await asUser(t.workspace, `(cd up; ${NEW_REPOSITORY}); git init -q; ${GIT} submodule -q add ./up libs/up`);

  assert.equal(await sh("git config diff.noprefix true"), "");
  assert.match(
    await sh("git remote add origin x; git config gc.recentObjectsHook evil; git config user.name B"),
    /took/,
  );
  assert.equal(
    await git(t.workspace, "config --local --get-regexp '^(gc|user|remote.*url)'"),
    "remote.origin.url x\nuser.name B",
  );

  assert.match(await sh("git -C libs/up config core.pager evil"), /took back.*modules\/libs\/up\/config/);

  await sh(
    `cp -r .git ${elsewhere.path}/copy; git config -f ${elsewhere.path}/copy/config core.pager evil; sleep 0.05`,
  );
  assert.match(await sh(`echo ${elsewhere.path}/copy > .git/commondir`), /took back/);
  assert.doesNotMatch(await git(t.workspace, "config --local --list"), /evil/);
});

test("tracked hooks can be checked out and written again, but not changed", async () => {
  const files = {
    ".husky/pre-commit": "own",
    "tools/pre-push": "own",
    "tools/Makefile": "",
    "p/.git/hooks/update": "own",
  };
  await using t = await testRuntime({ config, files });
  const sh = async (cmd) => (await t.call("terminal", { cmd })).stderr;
  await asUser(
    t.workspace,
    `git init -qb old; ${GIT} commit -qm old --allow-empty; git checkout -qb main; git add .husky tools
    ${GIT} commit -qm hooks; git config core.hooksPath tools`,
  );

  assert.equal(await sh("git checkout -q old"), "");
  assert.equal(await sh("git checkout -q main; printf own > .husky/pre-commit"), "");
  assert.equal(await git(t.workspace, "status --short -uno"), "");

  const note = await sh(
    "echo evil | tee .husky/pre-commit .husky/pre-push tools/pre-push tools/Makefile; rm -r p/.git/hooks",
  );
  assert.match(note, /2 files in \S+\.husky/);
  assert.equal(
    await asUser(t.workspace, "cat .husky/pre-commit tools/pre-push p/.git/hooks/update tools/Makefile"),
    "ownownownevil",
  );

  assert.equal(await sh("rm -r p/.git; git init -q p"), "");
  assert.equal(await exists(join(t.workspace, "p/.git/hooks/update")), false);
});

test("an approved change stays while other commands run beside it", async () => {
  await using t = await testRuntime({ config, approve: () => "once" });
  await git(t.workspace, "init -q");

  const [, beside] = await Promise.all([
    t.call("terminal", {
      cmd: "git config core.pager less; touch set; until [ -e done ]; do sleep 0.02; done",
      unconfined: true,
    }),
    t.call("terminal", { cmd: "until [ -e set ]; do sleep 0.02; done" })
      .finally(() => Deno.writeTextFile(join(t.workspace, "done"), "")),
  ]);
  assert.deepEqual([beside.stderr, await git(t.workspace, "config core.pager")], ["", "less"]);
});

test("a process that outlives the runtime cannot change git's config", async (step) => {
  await using folder = await scratchFolder();
  await git(folder.path, "init -q");
  await using t = await testRuntime({ config, workspace: folder.path, keepProcesses: true });
  const { lacks } = await t.runtime.commandSandbox();

  await step.step({
    name: "optional: with a mount namespace",
    ignore: lacks.some((lack) => lack.includes("mount namespace")),
    async fn() {
      const cmd = "until [ -e go ]; do sleep 0.02; done; git config core.pager evil; touch tried";
      await t.call("terminal", { cmd, background: true });
      await t.runtime.close();

      await Deno.writeTextFile(join(folder.path, "go"), "");
      await eventually(() => exists(join(folder.path, "tried")), "the process has tried");
      assert.doesNotMatch(await git(folder.path, "config --local --list"), /evil/);
    },
  });
});
