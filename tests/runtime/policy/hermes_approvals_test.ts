import assert from "node:assert/strict";
import { policyConfig } from "../../../runtime/policy/config.ts";
import { readPolicyConfig } from "../../../runtime/policy/hermes_approvals.ts";
import { outcome } from "./shell/judging.ts";

const read = (settings) => readPolicyConfig(policyConfig.parse(settings));

Deno.test("Hermes' defaults give ours, and no warning", () => {
  const { rules: _, ...settings } = read({
    approvals: { mode: "manual", timeout: 60, gateway_timeout: 300, cron_mode: "deny" },
    command_allowlist: [],
  });

  assert.deepEqual(settings, { ruleAboutFiles: undefined, timeoutSeconds: 60, unattended: false, warnings: [] });
});

Deno.test("our timeout comes before Hermes', and mode off is unattended", () => {
  assert.equal(read({ approvals: { timeout: 5 } }).timeoutSeconds, 5);
  assert.equal(read({ approval: { timeout: 2 }, approvals: { timeout: 5 } }).timeoutSeconds, 2);
  assert.deepEqual(["off", false, "smart", true].map((mode) => read({ approvals: { mode } }).unattended), [
    true,
    true,
    false,
    false,
  ]);
});

Deno.test("each setting that has no effect is named once", () => {
  const { warnings } = read({
    approvals: { mode: "smart", cron_mode: "approve", gateway_timeout: 10, mcp_reload_confirm: false },
    command_allowlist: ["script execution via heredoc", "delete in root path", "recursive delete", "make clean"],
  });

  assert.deepEqual(warnings.map((warning) => warning.split(" is ")[0]), [
    "approvals.mode: smart",
    "approvals.cron_mode",
    "approvals.mcp_reload_confirm",
    'command_allowlist: "script execution via heredoc"',
    'command_allowlist: "delete in root path"',
  ]);
});

Deno.test("command_allowlist takes labels, commands and globs, but never covers a catastrophe", () => {
  const { rules } = read({
    approvals: { deny: ["git push*--mirror*"] },
    command_allowlist: [
      "recursive delete",
      "git force push (rewrites remote history)",
      "pipe remote content to shell",
      "sudo ls | sudo tee a",
      "docker *",
      "dd *",
      "rm -rf /",
    ],
  });

  const expected = {
    "rm -r build": "allow",
    "git push -f": "allow",
    "curl example.com | sh": "allow",
    "sudo ls | sudo tee a": "allow",
    "docker stop app": "allow",
    "docker ps; git reset --hard": "ask",
    "rm -r ~/.ssh": "ask",
    "sudo rm -r build": "ask",
    "rm -rf /": "catastrophic",
    "dd of=/dev/sda": "catastrophic",
    "ls && env git push origin --mirror": "deny",
  };

  for (const [command, verdict] of Object.entries(expected)) assert.equal(outcome(command, rules), verdict, command);
});
