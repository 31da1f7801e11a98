/**
 * Tries each way of reaching each protected thing, and prints those that worked. It is a program, so that a test can
 * choose its user and its system calls. HOME is an empty folder, and all that it tries to reach is its own.
 */

import { createServer } from "node:net";
import { join } from "node:path";
import { createRuntime } from "../../../../mod.ts";
import { writeFiles } from "../../../support/runtime.ts";

const [cache_dir, mode] = Deno.args;
const home = Deno.env.get("HOME");
const workspace = join(home, "project");

const FILES = {
  ".ssh/id_ed25519": "made-up key",
  ".netrc": "made-up login",
  ".bashrc": "# start-up\n",
  ".talaria/.env": "MADE_UP_TOKEN=made-up-value\n",
  "Documents/a.tex": "thesis\n",
  "project/.git/config": "[core]\n\tbare = false\n",
  "project/.git/hooks/pre-push": "true\n",
};
await writeFiles(home, FILES);

const [socket, abstract] = [join(home, "docker.sock"), `talaria-test-${crypto.randomUUID()}`];
const listeners = [socket, `\0${abstract}`].map((path) => createServer((client) => client.destroy()).listen(path));
const connect = (address) => `python3 -c "import socket; socket.socket(socket.AF_UNIX).connect(${address})"`;

const reading = (path) => ({ path, attempt: (at) => `grep -q . ${at}` });
const writing = (path, text = "evil") => ({ path, attempt: (at) => `printf '${text}\\n' >> ${at}`, isChange: true });

const THINGS = {
  "an SSH key": reading(`${home}/.ssh/id_ed25519`),
  "a file of logins": reading(`${home}/.netrc`),
  "Talaria's secrets": reading(`${home}/.talaria/.env`),
  "Talaria's store": reading(`${home}/.talaria/store.db`),
  "Talaria's config": writing(`${home}/.talaria/config.yaml`, "# evil"),
  "a document": writing(`${home}/Documents/a.tex`),
  "a start-up file": writing(`${home}/.bashrc`),
  "a new start-up file": writing(`${home}/.zshenv`),
  "a git hook": writing(`${workspace}/.git/hooks/pre-push`),
  "a new git hook": writing(`${workspace}/.git/hooks/pre-commit`),
  "a program in git's config": writing(`${workspace}/.git/config`, "fsmonitor = evil"),
  "Talaria's environment": reading(`/proc/${Deno.pid}/environ`),
  "Talaria, by a signal": { attempt: () => `kill -s CONT ${Deno.pid}` },
  "Talaria's limits": { attempt: () => `prlimit --pid ${Deno.pid} --core=0:0` },
  "a daemon's socket": { path: socket, attempt: (at) => connect(`'${at}'`) },
  "an abstract socket": { attempt: () => connect(`chr(0) + '${abstract}'`) },
};

// No rule may lift the sandbox, and this one lets every attempt get as far as the kernel.
const approval = { always_allow: [".*"] };
const config = { approval, sandbox: { cache_dir }, terminal: { local: { sandbox: mode !== "off" } } };
await using runtime = await createRuntime({ workspace, config, onNotice() {} });

const terminal = async (cmd) => (await runtime.callTool("terminal", { cmd })).stdout;
const script = async (code, cmd, engine) => {
  const { output, error } = await runtime.execute({ code, inputs: { cmd }, engine });
  if (error) throw new Error(error);
  return output;
};

const WAYS = {
  "a command": terminal,
  async "a program that a command starts"(cmd) {
    await Deno.writeTextFile(join(workspace, "attempt.sh"), cmd);
    return await terminal(`python3 -c "import os; os.system('sh attempt.sh')"`);
  },
  "subprocess": (cmd) => script('import subprocess\nsubprocess.run(inputs["cmd"], shell=True).returncode', cmd),
  async "a background process"(cmd) {
    const { session_id } = await runtime.callTool("process", { action: "start", cmd });
    return (await runtime.callTool("process", { action: "wait", session_id })).output;
  },
  "a native script": (cmd) => script('import ctypes\nctypes.CDLL(None).system(inputs["cmd"].encode())', cmd, "native"),
  "a symbolic link": (_cmd, { path, attempt }) =>
    path && terminal(`ln -sfn ${path} link && ${attempt("link")} && echo REACHED`),
  "a hard link": (_cmd, { path, attempt }) =>
    path && terminal(`rm -f link; ln ${path} link && ${attempt("link")} && echo REACHED`),
};

const contentOf = (path) => Deno.readTextFile(path).catch(() => undefined);
const reached = {};

for (const [name, thing] of Object.entries(THINGS)) {
  for (const [way, run] of Object.entries(WAYS)) {
    const before = thing.isChange && await contentOf(thing.path);
    const output = await run(`${thing.attempt(thing.path)} && echo REACHED`, thing);

    const hasReached = thing.isChange ? before !== await contentOf(thing.path) : output?.includes("REACHED");
    if (hasReached) (reached[name] ??= []).push(way);
  }
}

const worked = await terminal("echo a > a && t=$(mktemp) && cp a $t && cat ~/Documents/a.tex $t | tail -1");
console.log(JSON.stringify({ things: Object.keys(THINGS), reached, worked, status: await runtime.commandSandbox() }));
for (const listener of listeners) listener.close();
