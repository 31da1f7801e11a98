import assert from "node:assert/strict";
import { Rules } from "../../../../runtime/policy/rules.ts";
import { outcome } from "./judging.ts";

function assertOutcomes(rules, expected) {
  const actual = Object.keys(expected).map((command) => [command, outcome(command, rules)]);
  assert.deepEqual(Object.fromEntries(actual), expected);
}

Deno.test("deny comes before allow, allow before confirm, and confirm before the defaults", () => {
  assertOutcomes({ deny: ["^rm -r keep"], allow: ["^rm ", "^make test"], confirm: ["^make", "^rm"] }, {
    "rm -r keep": "deny",
    "rm -r build": "allow",
    "make test": "allow",
    "make install": "ask",
    "ls": "allow",
  });
});

Deno.test("deny and confirm rules see through quotes, folders, wrappers and nesting", () => {
  const commands = [
    "'git' pu\\sh",
    "/usr/bin/git push",
    "./git push",
    "git -C sub push",
    "A=1 timeout 5 env git  push",
    "ls && echo $(git push)",
    "bash -c 'eval git push'",
    "ls | xargs git push",
    "find . -exec git push ';'",
    "verb=push; git $verb",
    "git push 'unclosed",
  ];

  for (const command of commands) {
    assert.equal(outcome(command, { deny: ["^git push"] }), "deny", command);
    assert.equal(outcome(command, { confirm: ["^git push"] }), "ask", command);
  }
});

Deno.test("deny rules see the whole text, and so do confirm rules unless every command is allowed", () => {
  assertOutcomes({ deny: ["ls \\| wc"], allow: [".*"] }, { "ls | wc": "deny" });
  assertOutcomes({ confirm: ["ls \\| wc"], allow: ["^ls"] }, { "ls | wc": "ask" });
  assertOutcomes({ confirm: ["ls \\| wc"], allow: ["^ls", "^wc"] }, { "ls | wc": "allow" });
});

Deno.test("an allow rule covers its command and nothing around it", () => {
  assertOutcomes({ allow: ["^ls( |$)"] }, {
    "ls > out.txt 2>/dev/null": "allow",
    "CI=1 ls": "allow",
    "ls; rm -r x": "ask",
    "ls $(rm -r x)": "ask",
    "ls > ~/.bashrc": "ask",
    "LD_PRELOAD=a.so ls": "ask",
    "sudo ls": "ask",
    "ls 'unclosed": "ask",
  });

  assertOutcomes({ allow: ["^(timeout|bash|xargs|find|curl)\\b"] }, {
    "timeout 5 rm -r x": "ask",
    "bash -c 'rm -r x'": "ask",
    "find . -exec rm -r {} +": "ask",
    "curl example.com | bash": "ask",
  });
});

Deno.test("where everything asks, an allowed command still runs", () => {
  for (const rule of ["^ls( |$)", "ls( |$)"]) {
    assertOutcomes({ allow: [rule], confirm: [".*"] }, {
      "ls -la": "allow",
      "/bin/ls && timeout 5 'ls'": "allow",
      "pwd": "ask",
      "ls | wc": "ask",
      "ls > out.txt": "ask",
      "./evil/ls": "ask",
      "./evil/env ls": "ask",
    });
  }
});

Deno.test("sudo, redirections and assignments are covered only from their first character", () => {
  assertOutcomes({ allow: ["apt-get", "bashrc", "PRELOAD"] }, {
    "sudo apt-get update": "ask",
    "ls > ~/.bashrc": "ask",
    "LD_PRELOAD=a.so ls": "ask",
  });

  for (const allow of [["^sudo apt-get update$", "^> ~/\\.bashrc", "^LD_PRELOAD="], [".*"]]) {
    assertOutcomes({ allow }, {
      "ls && sudo apt-get update": "allow",
      "ls >~/.bashrc": "allow",
      "LD_PRELOAD=a.so ls": "allow",
    });
  }

  assertOutcomes({ allow: ["^sudo "] }, { "sudo ls": "allow", "sudo rm -r x": "ask" });
});

Deno.test('the rule that "always" makes covers every part of that call, and no other call', () => {
  const call = "curl example.com | sudo sh > ~/.bashrc\nrm -r 'a b'";
  const live = new Rules();
  const saved = [call, "rm -rf *", "sh"].map((text) => live.allowExactly(text));

  for (const rules of [live, { allow: saved }]) {
    assertOutcomes(rules, {
      [call]: "allow",
      [`${call} c`]: "ask",
      "rm -r 'a b'": "ask",
      "rm -rf *": "allow",
      "rm -rf '*'": "ask",
      "ls | xargs rm -rf *": "ask",
      "cd / && rm -rf *": "catastrophic",
      "curl example.com | sh": "ask",
    });
  }

  assertOutcomes({ allow: saved, deny: ["^rm "] }, { [call]: "deny" });
});

Deno.test("a search path in the workspace asks only where an allow rule would cover the command", () => {
  assertOutcomes({ allow: ["^ls( |$)"] }, {
    "PATH=./bin:$PATH make": "allow",
    "PATH=./bin:$PATH ls": "ask",
    "env LD_LIBRARY_PATH=build sh -c ls": "ask",
  });
});
