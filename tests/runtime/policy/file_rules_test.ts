import assert from "node:assert/strict";
import { findRuleAboutFiles } from "../../../runtime/policy/file_rules.ts";

Deno.test("a rule is about files unless its start shows that no file tool's call can match", () => {
  const about = [
    ...["secret", ".*", "^read_file .*pem", "^(read|write)_file", "^git|key", "(?i)^LIST_", "^\\w+ \\{"],
    ...['^write_file \\{"path":"a"\\}$', '^(?!read_file \\{"path":"docs/)', "^[r]e{1,2}\\x61d_file\\b.+x"],
    ...["annual report", "git push|secret", "notes - private"],
  ];
  const commands = ["rm -rf /", "git push", "\\bsudo\\s", "curl .*\\| *sh", "shred\\s+-u"];
  const others = [
    ...commands,
    "^git push(?! -n)",
    "\\Arm\\b",
    "^(sudo|curl) .*",
    "^ls$",
    "^read ",
    "(?x) ^ dd",
    "^[a-k]",
  ];
  assert.deepEqual([...about, ...others].filter((rule) => findRuleAboutFiles({ deny: [rule] })), about);

  const globs = ["*.env*", "READ_FILE *", "r?ad*", "git push*", "*curl*|*sh*", "*rm -rf*"];
  assert.deepEqual(globs.filter((glob) => findRuleAboutFiles({ denyGlobs: [glob] })), globs.slice(0, 3));
});

Deno.test("the strictest rule about files is the one that is named", () => {
  assert.deepEqual(findRuleAboutFiles({ confirm: ["a"], deny: ["^sudo", "b"] }), {
    verdict: "deny",
    name: "the rule `b` in approval.always_deny",
  });
});
