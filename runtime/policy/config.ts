import { z } from "zod";
import { timeoutSeconds } from "../config/timeout_seconds.ts";
import { compilePattern, literalText } from "./patterns.ts";

const pattern = z.string().superRefine((source, context) => {
  try {
    if (literalText(source) === undefined) compilePattern(source);
  } catch (error) {
    // V8's message quotes the pattern before the last colon.
    const cause = String(error).split(": ").at(-1);
    context.addIssue({ code: "custom", message: `Not a valid regular expression: ${cause}.` });
  }
});

const patterns = z.array(pattern).default([]);
const texts = z.array(z.string()).default([]);
const unusedHermesKey = z.unknown().optional().describe("Hermes' key. It has no effect.");

/** The top-level config keys that decide which calls run, ask or are refused. */
export const policyConfig = z.object({
  approval: z.strictObject({
    always_deny: patterns.describe("Regular expressions for calls that are refused, even with --yes."),
    always_allow: patterns.describe("Regular expressions for calls that run unasked."),
    require_confirmation: patterns.describe("Regular expressions for calls that ask first."),
    timeout: timeoutSeconds.optional().describe("Seconds to wait for an answer at a prompt; 60 unless set."),
    allow_paths: z.strictObject({
      read: texts.describe("Paths outside the workspace that file tools may read unasked."),
      write: texts.describe("Paths outside the workspace that file tools may write unasked."),
    }).prefault({}),
  }).prefault({}),

  approvals: z.strictObject({
    mode: z.union([z.enum(["manual", "smart", "off"]), z.boolean()]).default("manual")
      .describe("Hermes' approval mode. off behaves as --yes."),
    timeout: timeoutSeconds.optional().describe("Hermes' spelling of approval.timeout."),
    gateway_timeout: timeoutSeconds.default(300).describe(
      "Seconds that a scheduled job waits for approval by message.",
    ),
    deny: texts.describe("Globs for commands that are refused."),
    cron_mode: unusedHermesKey,
    mcp_reload_confirm: unusedHermesKey,
    destructive_slash_confirm: unusedHermesKey,
  }).prefault({}),

  command_allowlist: texts.describe("Hermes' list of category labels, whole commands and globs that run unasked."),
});

export type PolicyConfig = z.output<typeof policyConfig>;
