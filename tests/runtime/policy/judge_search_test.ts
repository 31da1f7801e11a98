import assert from "node:assert/strict";
import { join } from "node:path";
import { denoDir } from "../../backends/machine/sandbox/support.ts";
import { approver } from "../../support/approver.ts";
import { testCli } from "../../support/cli.ts";
import { testRuntime } from "../../support/runtime.ts";

const filesOf = (...paths) => Object.fromEntries(paths.map((path) => [path, "hit\n"]));
const HOME_FILES = filesOf(".ssh/id_ed25519", ".aws/credentials", ".netrc", ".notes", "a.txt");
const EVERYTHING = { pattern: "hit", file_glob: "*" };

/** Only another process can have another home folder. It keeps Deno's cache, which would move there too. */
async function homeAt(HOME) {
  return { HOME, DENO_DIR: await denoDir() };
}

async function searchIn(cli, home, args) {
  return JSON.parse(
    (await cli.run(["call", "search_files", JSON.stringify(args)], undefined, await homeAt(home))).stdout,
  );
}

Deno.test("a search of a workspace that is the home folder leaves out credentials, and counts them", async () => {
  await using cli = await testCli({ files: HOME_FILES });

  const lines = await searchIn(cli, cli.workspace, { ...EVERYTHING, limit: 1 });
  assert.deepEqual([lines.matches[0].path, lines.total_count, lines.skipped.unreadable], [".notes", 2, 3]);
  assert.match(lines.hint, /\.netrc: Reading it needs approval/);

  // The count must not tell whether a credential matches.
  const none = await searchIn(cli, cli.workspace, { pattern: "miss", file_glob: "*", output_mode: "count" });
  assert.equal(none.skipped.unreadable, 3);
});

Deno.test("an approval opens credentials only if the search starts in them", async () => {
  const files = filesOf("me/.ssh/config", "me/.netrc", "me/app/.env", "me/a.txt", "work/b.txt");
  await using cli = await testCli({ files, config: "approvals:\n  mode: 'off'\n" });
  const home = join(cli.workspace, "me");

  async function found(path) {
    const args = ["call", "search_files", JSON.stringify({ ...EVERYTHING, path, output_mode: "files_only" })];
    const { stdout } = await cli.run([...args, "--workspace", "work"], undefined, await homeAt(home));
    return JSON.parse(stdout).files;
  }
  assert.deepEqual(await found("~"), [join(home, "a.txt")]);
  assert.deepEqual(await found("~/.ssh"), [join(home, ".ssh/config")]);
});

Deno.test("the rules for read_file apply to each file of a search", async () => {
  const { approve, asked } = approver("once");
  await using t = await testRuntime({
    approve,
    files: filesOf("a.txt", "a.pem", "hr/pay.txt", "hr/b.pem"),
    config: { approval: { always_deny: ["^read_file .*\\.pem"], require_confirmation: ['^read_file .*"hr/'] } },
  });
  await Deno.symlink("hr", join(t.workspace, "link"));

  async function search(args) {
    const { files, skipped } = await t.call("search_files", { pattern: "hit", output_mode: "files_only", ...args });
    return [files, skipped.unreadable, asked.splice(0).length];
  }
  assert.deepEqual(await search({}), [["a.txt"], 3, 0]);
  assert.deepEqual(await search({ target: "files", pattern: "*.txt" }), [["a.txt"], 1, 0]);
  assert.deepEqual(await search({ path: "hr" }), [["hr/pay.txt"], 1, 1]);
  assert.deepEqual(await search({ path: "link" }), [["link/pay.txt"], 1, 1]);
  assert.deepEqual(await search({ path: "hr/pay.txt" }), [["hr/pay.txt"], 0, 1]);
  await assert.rejects(search({ path: "a.pem" }), { code: "denied" });
});
