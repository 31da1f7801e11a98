import assert from "node:assert/strict";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { childrenOf } from "../support/processes.ts";
import { findProgram } from "../support/programs.ts";

export const HAS_PYTHON = findProgram("python3") !== undefined;

/** Runs a program on native CPython, and gives what it printed. */
export async function native(code, cwd) {
  const { stdout, stderr, success } = await new Deno.Command("python3", { args: ["-c", code], cwd }).output();
  assert.ok(success, new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout);
}

/** A native program that runs each line that it is given, and answers with the line's value as JSON. */
export function otherProgram(cwd) {
  const loop = `
import fcntl, json, os, sqlite3, sys
for line in sys.stdin:
    try:
        try: code = compile(line, "line", "eval")
        except SyntaxError: code = compile(line, "line", "exec")
        print(json.dumps(eval(code), default=str), flush=True)
    except Exception as error:
        print(json.dumps(f"{type(error).__name__}: {error}"), flush=True)`;

  const child = new Deno.Command("python3", { args: ["-c", loop], cwd, stdin: "piped", stdout: "piped" }).spawn();
  const [input, output] = [child.stdin.getWriter(), child.stdout.pipeThrough(new TextDecoderStream()).getReader()];

  return {
    async run(line) {
      await input.write(new TextEncoder().encode(`${line}\n`));
      let answer = "";
      while (!answer.endsWith("\n")) answer += (await output.read()).value;
      return JSON.parse(answer);
    },
    async [Symbol.asyncDispose]() {
      await input.close();
      await output.cancel();
      await child.status;
    },
  };
}

/** The rows of a query, as native SQLite gives them, once it has found the database sound. */
export async function query(path, sql) {
  const [soundness, rows] = JSON.parse(
    await native(`import json, sqlite3
db = sqlite3.connect(${JSON.stringify(path)}, timeout=30)
print(json.dumps([db.execute("PRAGMA integrity_check").fetchall(), db.execute(${JSON.stringify(sql)}).fetchall()]))`),
  );
  assert.deepEqual(soundness, [["ok"]]);
  return rows;
}

/** All that is below a folder, as `{ path: "mode content" }`. */
export function treeOf(folder, prefix = "") {
  return Object.fromEntries(
    readdirSync(folder).sort().flatMap((name) => {
      const path = join(folder, name);
      const stat = lstatSync(path);
      const mode = (stat.mode & 0o7777).toString(8);

      if (stat.isDirectory()) {
        return [[prefix + name, `${mode} folder`], ...Object.entries(treeOf(path, `${prefix}${name}/`))];
      }
      return [[
        prefix + name,
        stat.isSymbolicLink() ? `link ${readlinkSync(path)}` : `${mode} ${readFileSync(path, "latin1")}`,
      ]];
    }),
  );
}

export function bytesBelow(folder) {
  return readdirSync(folder, { recursive: true }).reduce((sum, name) => sum + lstatSync(join(folder, name)).size, 0);
}

/** Options that interrupt a run once it has printed `text`. */
export function stoppedAt(text) {
  const stop = new AbortController();
  return { signal: stop.signal, onOutput: (printed) => printed.includes(text) && stop.abort() };
}

/** The id of a host's Python sandbox, or of its file process for a workspace. */
export async function helperOf(host, kind, workspace = "") {
  const entry = { sandbox: "guest/python/main.ts", files: "files/process/main.ts" }[kind];
  return (await childrenOf(host)).find(({ command }) => command.includes(entry) && command.includes(workspace))?.pid;
}
