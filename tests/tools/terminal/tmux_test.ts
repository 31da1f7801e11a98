import assert from "node:assert/strict";
import { TmuxView } from "../../../tools/terminal/tmux/tmux_view.ts";
import { findProgram } from "../../support/programs.ts";
import { bareTerminal } from "./bare_terminal.ts";
import { result } from "./terminal_session.ts";

const ignore = !findProgram("tmux");

const KEY = "first-line-of-key\nsecond-line-of-key";

/** A session whose tmux server has a socket of its own, and reads no user's configuration. */
async function watchedSession(setting = true) {
  await using stack = new AsyncDisposableStack();
  const t = stack.use(
    await bareTerminal({
      programs: ["tmux", "sleep", "mkfifo", "cat", "seq", "tail", "head", "tr"],
      secrets: { MY_TOKEN: "hunter2-hunter2", MY_KEY: KEY },
      config: { tmux: setting },
    }),
  );
  const socket = `${t.home}/tmux-${Deno.uid()}/default`;

  const tmux = async (...args) => {
    const { stdout } = await new Deno.Command("tmux", { args: ["-S", socket, ...args] }).output();
    return new TextDecoder().decode(stdout).trimEnd();
  };
  stack.defer(() => tmux("kill-server"));

  const screen = (window) => tmux("capture-pane", "-p", "-J", "-S", "-", "-t", `:=${window}`);
  const shows = async (window, pattern) => {
    for (let tries = 0; tries < 400 && !pattern.test(await screen(window)); tries++) {
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
    assert.match(await screen(window), pattern);
  };

  const owned = stack.move();
  const windows = () => tmux("list-panes", "-a", "-F", "#{session_name}:#{window_name}");
  return { ...t, tmux, screen, shows, windows, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}

Deno.test("tmux shows commands one after another, and how to attach is said once", { ignore }, async () => {
  await using t = await watchedSession();

  assert.deepEqual(await t.sh("cd a; printf out"), result("out"));
  assert.deepEqual(await t.sh("echo err >&2; exit 3"), result("", "err\n", 3));

  assert.equal(
    await t.screen("terminal"),
    "$ cd a; printf out\nout\n[exit 0]\n\n$ echo err >&2; exit 3\nerr\n[exit 3]",
  );
  assert.equal(await t.windows(), "talaria:terminal");
  assert.deepEqual(t.notices.map(({ message }) => message.split(": ").at(-1)), ["tmux attach -t talaria"]);
});

Deno.test("tmux shows output as it comes, and a parallel command in another window", { ignore }, async () => {
  await using t = await watchedSession("mine");
  await t.sh("mkfifo go");

  const first = t.sh("echo early; cat go");
  await t.shows("terminal", /^early$/m);
  await t.sh("echo late >go");

  assert.deepEqual(await first, result("early\nlate\n"));
  assert.equal(await t.windows(), "mine:terminal\nmine:terminal-2");
});

Deno.test("tmux is shown no secret, however it is cut up", { ignore }, async () => {
  await using t = await watchedSession();

  await t.sh("printf hunter2-; sleep 0.2; echo hunter2; printf 'hunter2\\033[1m-hunter2\\n' # hunter2-hunter2");
  await t.sh('for line in $MY_KEY; do echo "$line"; sleep 0.1; done');

  const screen = await t.screen("terminal");
  assert.match(screen, /# \[secret MY_TOKEN\]\n\[secret MY_TOKEN\]\n\[secret MY_TOKEN\]\n.*\[secret\]\n\[secret\]\n/s);
  assert.doesNotMatch(screen + await t.tmux("show-environment", "-g"), /hunter2-hunter2|line-of-key/);
});

Deno.test("text is never syntax to tmux, or to its terminal", { ignore }, async () => {
  await using t = await watchedSession("a:b.#{pid};");
  const cmd = "printf '\\033]2;retitled\\007\\033[2Jplain\\n' # #{pid} $(x) \\;";

  await t.sh(cmd);

  assert.equal(await t.screen("terminal"), `$ ${cmd}\nplain\n[exit 0]`);
  assert.equal(await t.windows(), "a_b___pid__:terminal");
  assert.notEqual(await t.tmux("display-message", "-p", "#{pane_title}"), "retitled");
});

Deno.test("a window that was closed comes back", { ignore }, async () => {
  await using t = await watchedSession();
  await t.sh("mkfifo go");
  await t.tmux("new-window", "-d", "-n", "theirs", "sleep", "300");

  const running = t.sh("echo early; cat go; seq 100000 | tail -n 1");
  await t.shows("terminal", /^early$/m);
  await t.tmux("kill-window", "-t", ":=terminal");
  await Deno.writeTextFile(`${t.workspace}/go`, "late\n");

  assert.deepEqual(await running, result("early\nlate\n100000\n"));
  await t.sh("echo again");
  assert.equal(await t.screen("terminal"), "$ echo again\nagain\n[exit 0]");
});

Deno.test("tmux is spared a line without end, and is told of a timeout", { ignore }, async () => {
  await using t = await watchedSession();

  await t.sh("head -c 500000 /dev/zero | tr '\\0' x; echo; echo next");
  await assert.rejects(t.sh("sleep 300", { timeout: 0.1 }), { code: "timeout" });

  assert.match(await t.screen("terminal"), /\n\[a line too long to show\]\nnext\n.*\[The command was killed after/s);
});

Deno.test("a process has a window with its log, which is followed until the scope closes", { ignore }, async () => {
  await using t = await watchedSession();

  async function* log(signal) {
    yield new TextEncoder().encode("up hunter2-hunter2\n");
    await new Promise((resolve) => signal.addEventListener("abort", resolve));
  }

  new TmuxView(t.deps).showProcess({ name: "my job;", cmd: "serve", log }, t.scope);
  await t.shows("process-my_job_", /^\$ serve\nup \[secret MY_TOKEN\]$/);

  await t.scope[Symbol.asyncDispose]();
  assert.match(await t.screen("process-my_job_"), /\n\[no longer followed/);
});

Deno.test("a process that outlives its scope is followed until the runtime closes", { ignore }, async () => {
  await using t = await watchedSession();
  t.scope.principal.keepsProcesses = "always";
  let following;

  async function* log(signal) {
    following = signal;
    yield new Uint8Array(0);
    await new Promise((resolve) => signal.addEventListener("abort", resolve));
  }
  new TmuxView(t.deps).showProcess({ name: "kept", cmd: "serve", log }, t.scope);

  await t.scope[Symbol.asyncDispose]();
  assert.equal(following.aborted, false);

  await t.deps.closing.disposeAsync();
  assert.match(await t.screen("process-kept"), /\n\[no longer followed/);
});

Deno.test("a session keeps only so many of our windows, and all of a person's", { ignore }, async () => {
  await using t = await watchedSession();
  await t.sh("true");
  await t.tmux("new-window", "-d", "-n", "theirs", "sleep", "300");

  const leftByAnotherHost = (n) => `new-window -n old${n} sleep 300 ; set-option -p @talaria old${n} ;`.split(" ");
  await t.tmux(...Array.from({ length: 45 }, (_, n) => leftByAnotherHost(n)).flat());

  new TmuxView(t.deps).showProcess({ name: "new", cmd: "true", log: async function* () {} }, t.scope);
  await t.shows("process-new", /ended/);

  const windows = (await t.windows()).split("\n");
  assert.equal(windows.length, 41);
  assert.ok(windows.includes("talaria:theirs"));
});

Deno.test("without tmux, commands still run, and one warning says what is missing", async () => {
  await using t = await bareTerminal({ config: { tmux: true } });

  assert.deepEqual([await t.sh("echo 1"), await t.sh("echo 2")], [result("1\n"), result("2\n")]);
  assert.deepEqual(t.notices.map(({ level }) => level), ["warning"]);
  assert.match(t.notices[0].message, /PATH has no tmux/);
});
