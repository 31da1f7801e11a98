import assert from "node:assert/strict";
import * as fc from "fast-check";
import { policyConfig } from "../../../runtime/policy/config.ts";
import { Rules } from "../../../runtime/policy/rules.ts";

const judge = (rules, text) => rules.judgeCall({ real: [text], others: [] });

Deno.test("judgeCall tries deny, then allow, then confirm", () => {
  const rules = new Rules({ deny: ["secret"], allow: ["^read_file "], confirm: ["_file "] });

  assert.deepEqual(judge(rules, 'read_file {"path":"secret"}'), {
    verdict: "deny",
    reason: "It matches the rule `secret` in approval.always_deny.",
  });
  assert.equal(judge(rules, 'read_file {"path":"a"}').verdict, "allow");
  assert.equal(judge(rules, 'write_file {"path":"a"}').verdict, "ask");
  assert.equal(judge(rules, "todo {}"), undefined);
});

Deno.test("Python's spellings mean what they mean in Python", () => {
  const cases = [
    ["(?i)^drop", "DROP", "a drop"],
    ["(?P<word>a+)-(?P=word)$", "aa-aa", "a-b"],
    ["(?m)\\Arm\\Z", "rm", "ArmZ\nrm"],
    ["\\\\A", "\\A", "A"],
    ["^a{,2}$", "aa", "a{,2}"],
    ["^[]x]$", "]", "x]"],
    ["(?x) ^rm \\s -r  # a remark", "rm -r", "rm"],
    ["a(?#remark)b", "ab", "a"],
  ];

  for (const [pattern, matching, other] of cases) {
    const rules = new Rules({ deny: [pattern] });
    assert.deepEqual([rules.denies(matching)?.verdict, rules.denies(other)], ["deny", undefined], pattern);
  }
});

Deno.test("a bad pattern is an issue on its own list item", () => {
  const { error } = policyConfig.safeParse({ approval: { always_deny: ["ok", "(a", "\\p{L}", "[[:space:]]"] } });

  assert.deepEqual(error.issues.map(({ path, message }) => [path.join("."), message]), [
    ["approval.always_deny.1", "Not a valid regular expression: Unterminated group."],
    ["approval.always_deny.2", "Not a valid regular expression: Unknown escape \\p."],
    [
      "approval.always_deny.3",
      "Not a valid regular expression: Classes such as [:space:] are not supported; use \\s or \\w.",
    ],
  ]);
});

Deno.test("the rule that allowExactly returns loads again, and matches its text alone", async () => {
  assert.equal(new Rules().allowExactly("rm -r a.b\nls"), "^rm -r a\\.b\\nls$");

  const texts = fc.string({ unit: fc.constantFrom(..."an tu0\\^$.*+?()[]{}|-/\n\t\r\0\u2028é😀") });
  await fc.assert(
    fc.property(texts, (text) => {
      const rule = new Rules().allowExactly(text);
      const rules = new Rules({
        allow: policyConfig.parse({ approval: { always_allow: [rule] } }).approval.always_allow,
      });

      assert.match(text, new RegExp(rule));
      assert.equal(judge(rules, text).verdict, "allow");
      assert.equal(judge(rules, `${text}\n`), undefined);
    }),
    { seed: 3, numRuns: 300 },
  );
});

Deno.test("an approval timeout that a timer cannot hold is a config error", () => {
  for (const section of ["approval", "approvals"]) {
    assert.equal(policyConfig.parse({ [section]: { timeout: 2_147_483 } })[section].timeout, 2_147_483);

    const { error } = policyConfig.safeParse({ [section]: { timeout: 2_147_484 } });
    assert.deepEqual(error.issues.map(({ path, code }) => [path.join("."), code]), [[`${section}.timeout`, "too_big"]]);
  }
});

Deno.test("a long rule is cut between words in a reason", () => {
  const rule = `^curl -u ${"k".repeat(200)}`;
  assert.equal(
    new Rules({ deny: [rule] }).denies(rule.slice(1)).reason,
    "It matches the rule `^curl -u …` in approval.always_deny.",
  );
});
