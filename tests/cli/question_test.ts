import assert from "node:assert/strict";
import { testCli } from "../support/cli.ts";

const PROMPT = "Type a number or your own answer. Enter alone declines.\r\n\x1b[1G\x1b[0JAnswer: ";
const CALL = ["call", "clarify", '{"question": "Which\\u001b[2K?", "choices": ["red", "blue"]}', "--json", "--yes"];

Deno.test("a question at a terminal takes a number or any text, whole", async () => {
  const long = "é青😀 x".repeat(1500);
  const cases = [["2\r", "blue"], ["3\n", "3"], ["tex\x7fl\x1b[Da\r", "teal"], [`${long}\r`, long], ["\r"], ["\x04"]];
  const script = `
for (let n = 0; n < ${cases.length}; n++) {
  const asking = tools.clarify({ question: "Number " + n, choices: ["red", "blue"] });
  console.log(n + "=" + await asking.then((r) => r.user_response, (error) => error.code) + ";");
}`;
  await using cli = await testCli({ files: { "a.js": script } });
  const terminal = cli.startInTerminal(["run", "a.js"]);

  for (const [n, [typed, expected = "denied"]] of cases.entries()) {
    await terminal.sees(`Number ${n}\r\n    1. red\r\n    2. blue\r\n${PROMPT}`);
    await Promise.all([terminal.type(typed), terminal.sees(`${n}=${expected};`)]);
  }
  assert.equal((await terminal.finish()).code, 0);
});

Deno.test("questions and approvals take turns at a terminal, and typing ahead is kept", async () => {
  const script = `
const ask = (question) => tools.clarify({ question }).then((r) => r.user_response);
const first = ask("First?");
const removal = tools.terminal({ cmd: "rm -r scratch" }).then((r) => r.exit_code);
console.log("got", await first, await removal, await ask("Second?"));`;
  await using cli = await testCli({ files: { "a.js": script, "scratch/a": "a" } });
  const terminal = cli.startInTerminal(["run", "a.js"]);

  await terminal.sees("Answer: ");
  await terminal.type("one\r");
  assert.match(await terminal.sees("Allow it?"), /one.*needs approval/s);
  await terminal.type("y\ntwo\n");
  await terminal.sees("got one 0 two");
  assert.equal((await terminal.finish()).code, 0);
});

Deno.test("--yes answers no question, and Ctrl-C at one interrupts", async () => {
  await using cli = await testCli();

  const { code, stdout } = await cli.run(CALL, "1\n");
  assert.deepEqual([code, JSON.parse(stdout).error.code], [1, "unavailable"]);

  const terminal = cli.startInTerminal(CALL);
  assert.match(await terminal.sees("Answer: "), /Which\\e\[2K\?/);
  await terminal.type("\x03");
  await terminal.sees("interrupted");
  assert.equal((await terminal.finish()).code, 130);
});
