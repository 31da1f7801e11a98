import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parse } from "unbash";
import { Rules } from "../../../../runtime/policy/rules.ts";
import { judgeCommand } from "../../../../runtime/policy/shell/judge_command.ts";
import { commandsIn, outcome, PLACE } from "./judging.ts";

const SEVERITY = ["allow", "ask", "catastrophic", "deny"];
const RULE_SETS = [
  {},
  { deny: ["^git push", "^rm -r build$"], allow: ["^ls( |$)", "^git status"], confirm: ["^chmod ", "^npm ci"] },
  { allow: ["^(ls|true|env|timeout|bash|sh|eval|find|xargs|sudo)( |$)"], confirm: [".*"] },
].map((lists) => new Rules(lists));

const quoted = (code) => `'${code.replaceAll("'", "'\\''")}'`;

const PREFIXES = [
  ...["", "env A=1", "timeout 5", "nice -n 1", "nohup", "command", "exec", "time", "stdbuf -oL", "busybox", "sudo"],
  "ls | xargs",
];

const WRAPS = [
  ...PREFIXES.map((prefix) => (code) => `${prefix} sh -c ${quoted(code)}`),
  (code) => `ls; ${code}`,
  (code) => `true && ${code}`,
  (code) => `${code}\nls`,
  (code) => `( ${code}\n) | wc -l`,
  (code) => `{ ${code}\n} 2>/dev/null &`,
  (code) => `ls "$( ${code}\n)"`,
  (code) => `ls <( ${code}\n)`,
  (code) => `if true; then ${code}\nfi`,
  (code) => `outer() { ${code}\n}`,
  (code) => `eval ${quoted(code)}`,
  (code) => `watch ${quoted(code)}`,
  (code) => `trap ${quoted(code)} EXIT`,
  (code) => `bash <<< ${quoted(code)}`,
  (code) => `bash <<'END${code.length}'\n${code}\nEND${code.length}`,
];

Deno.test("wrapping or chaining a command never makes its verdict milder", async () => {
  const commands = fc.constantFrom(...["allow", "ask", "catastrophic"].flatMap(commandsIn));
  const wraps = fc.array(fc.constantFrom(...WRAPS), { minLength: 1, maxLength: 3 });

  await fc.assert(
    fc.property(commands, wraps, fc.constantFrom(...RULE_SETS), (command, wraps, rules) => {
      // A stray quote or bracket would pair with the wrapping's own, and make a different command.
      const whole = parse(command).errors?.length ? `sh -c ${quoted(command)}` : command;
      const wrapped = wraps.reduce((code, wrap) => wrap(code), whole);
      const [before, after] = [command, wrapped].map((code) => SEVERITY.indexOf(outcome(code, rules)));
      assert.ok(after >= before, `${SEVERITY[before]} became ${SEVERITY[after]}: ${wrapped}`);
    }),
    { seed: 3, numRuns: 2000 },
  );
});

Deno.test("any text gets a verdict with a reason", async () => {
  const words = ["allow", "ask", "catastrophic"].flatMap(commandsIn).flatMap((command) => command.split(" "));
  const token = fc.oneof(fc.constantFrom(...words), fc.constantFrom(..."'\"`$(){}[]<>|&;\\\n\0*~-", "constructor"));

  await fc.assert(
    fc.property(fc.array(token, { maxLength: 12 }), fc.constantFrom(" ", ""), (tokens, glue) => {
      assert.match(judgeCommand(tokens.join(glue), RULE_SETS[1], PLACE).reason, /\S\.$/);
    }),
    { seed: 3, numRuns: 2000 },
  );
});
