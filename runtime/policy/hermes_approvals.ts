import type { PolicyConfig } from "./config.ts";
import { findRuleAboutFiles } from "./file_rules.ts";
import { Rules } from "./rules.ts";
import type { Category } from "./shell/risks/risk.ts";
import type { FileRule } from "./verdict.ts";

export interface PolicySettings {
  rules: Rules;
  ruleAboutFiles?: FileRule;
  /** How long a prompt waits for an answer. */
  timeoutSeconds: number;
  /** Behave as with `--yes`. */
  unattended: boolean;
  warnings: string[];
}

const DEFAULT_TIMEOUT_SECONDS = 60;

/** Keys of `approvals` that have no effect here, with the value that Hermes writes into every config. */
const HERMES_DEFAULTS = new Map<string, unknown>([
  ["cron_mode", "deny"],
  ["mcp_reload_confirm", true],
  ["destructive_slash_confirm", true],
]);

/** Hermes' labels, in lower case and without the remark in brackets that ends some of them. */
const CATEGORIES = new Map<string, Category>([
  ["recursive delete", "recursive-delete"],
  ["find -delete", "find-delete"],
  ["find -exec rm", "bulk-delete"],
  ["find -exec/-execdir rm", "bulk-delete"],
  ["xargs with rm", "bulk-delete"],
  ["world/other-writable permissions", "open-permissions"],
  ["recursive world/other-writable", "open-permissions"],
  ["recursive chown to root", "recursive-owner"],
  ["format filesystem", "format"],
  ["disk copy", "device-write"],
  ["write to block device", "device-write"],
  ["sql drop", "sql-drop"],
  ["sql delete without where", "sql-delete"],
  ["sql truncate", "sql-truncate"],
  ["overwrite system config", "system-file"],
  ["in-place edit of system config", "system-file"],
  ["copy/move file into /etc/", "system-file"],
  ["overwrite system file via tee", "startup-file"],
  ["overwrite system file via redirection", "startup-file"],
  ["stop/restart system service", "stop-service"],
  ["docker restart/stop/kill", "stop-container"],
  ["force kill processes", "kill-by-name"],
  ["pipe remote content to shell", "run-download"],
  ["execute remote script via process substitution", "run-download"],
  ["git reset --hard", "git-reset"],
  ["git force push", "git-force-push"],
  ["git force push short flag", "git-force-push"],
  ["git clean with force", "git-clean"],
  ["git branch force delete", "git-delete-branch"],
]);

const REMARK = / \([\w ,/-]+\)$/;

/** Labels and commands share one list, so an unknown label can be recognised only because it reads as prose. */
const PROSE = /^(delete|overwrite|recursive|force|fork|sql|in-place|kill all|stop\/restart) | (via|followed by) /i;

/** Joins our `approval` section with Hermes' `approvals` and `command_allowlist`. */
export function readPolicyConfig({ approval, approvals, command_allowlist }: PolicyConfig): PolicySettings {
  const labels = command_allowlist.filter(isLabel);
  const unknownLabels = new Set(labels.filter((label) => categoryOf(label) === undefined));

  const lists = {
    deny: approval.always_deny,
    allow: approval.always_allow,
    confirm: approval.require_confirmation,
    denyGlobs: approvals.deny,
    allowCommands: command_allowlist.filter((entry) => !isLabel(entry)),
    allowCategories: labels.flatMap((label) => categoryOf(label) ?? []),
  };

  return {
    rules: new Rules(lists),
    ruleAboutFiles: findRuleAboutFiles(lists),
    timeoutSeconds: approval.timeout ?? approvals.timeout ?? DEFAULT_TIMEOUT_SECONDS,
    unattended: approvals.mode === "off" || approvals.mode === false,
    warnings: [...ignoredSettings(approvals), ...Array.from(unknownLabels, ignoredLabel)],
  };
}

function isLabel(entry: string): boolean {
  // Hermes has a label that starts with this command, but the bare command means only itself.
  if (entry === "git reset --hard") return false;

  return categoryOf(entry) !== undefined || REMARK.test(entry) || PROSE.test(entry);
}

function categoryOf(label: string): Category | undefined {
  return CATEGORIES.get(label.toLowerCase().replace(REMARK, ""));
}

function ignoredSettings(approvals: PolicyConfig["approvals"]): string[] {
  const { mode, timeout: _timeout, gateway_timeout: _gateway, deny: _deny, ...others } = approvals;
  const warnings = Object.entries(others)
    .filter(([key, value]) => value !== HERMES_DEFAULTS.get(key))
    .map(([key]) => `approvals.${key} is ignored: Talaria has no such setting.`);

  if (mode !== "smart") return warnings;
  return ["approvals.mode: smart is not supported, so a person is asked, as with manual.", ...warnings];
}

function ignoredLabel(label: string): string {
  return `command_allowlist: "${label}" is ignored: Talaria has no such category. ` +
    "If a command asks that should not, add a rule to approval.always_allow.";
}
