import { messageOf } from "../lib/errors.ts";
import type { Notify } from "../lib/notice.ts";
import type { Secrets } from "../lib/secrets.ts";
import { type Approve, type Clarify, livePromptHandler, type PromptHandler, type UserPrompt } from "../tool/prompt.ts";
import type { PolicyConfig } from "./config.ts";
import { Gate } from "./gate.ts";
import { readPolicyConfig } from "./hermes_approvals.ts";
import { type JudgeSearch, searchJudge } from "./judge_search.ts";
import type { ProtectedPaths } from "./path_policy.ts";
import { Policy } from "./policy.ts";
import type { ApprovalSubject } from "./verdict.ts";

const MAX_SAVED_CHARS = 2000;

interface Deps {
  config: PolicyConfig;
  protectedPaths: ProtectedPaths;
  secrets: Secrets;
  approve?: Approve;
  clarify?: Clarify;
  notify: Notify;
  /** Adds an item to a list in the config file. */
  append(key: string[], item: string): Promise<unknown>;
}

/** Builds the policy from the config, the gate that enforces it, and the prompt handler for the callbacks. */
export function setUpPolicy(
  deps: Deps,
): { policy: Policy; gate: Gate; onPrompt: PromptHandler; judgeSearch: JudgeSearch } {
  const { config, protectedPaths, approve, clarify, notify } = deps;

  const { rules, ruleAboutFiles, timeoutSeconds, unattended, warnings } = readPolicyConfig(config);
  for (const message of warnings) notify({ level: "warning", message });

  const policy = new Policy(rules, config.approval.allow_paths, protectedPaths);
  const onPrompt = livePromptHandler(approve, timeoutSeconds, clarify);
  const callbackFor = ({ question }: UserPrompt) => (question === undefined ? approve : clarify) && onPrompt;

  const gate = new Gate({
    policy,
    ruleAboutFiles,
    unattended,
    callbackFor,
    remember: (subject) => remember(subject, policy, deps),
  });
  return { policy, gate, onPrompt, judgeSearch: searchJudge({ policy, rules, protectedPaths }) };
}

/** Carries out an answer of "always": for this runtime at once, and for later ones through the config file. */
async function remember(subject: ApprovalSubject, policy: Policy, { secrets, notify, append }: Deps): Promise<void> {
  const warn = (message: string) => notify({ level: "warning", message });

  const reason = await reasonNotToSave(subject, secrets);
  if (reason) return warn(`The approval was not saved, and counts as "session": ${reason}`);

  const { key, item } = policy.allow(subject);
  try {
    await append(["approval", ...key], item);
  } catch (error) {
    warn(`The approval was not saved, and ends with this process: ${messageOf(error)}`);
  }
}

async function reasonNotToSave(subject: ApprovalSubject, secrets: Secrets): Promise<string | undefined> {
  if ("call" in subject && subject.sandbox) return "no rule can let a command run outside the sandbox.";

  const text = "call" in subject ? subject.call : subject.path;
  if (secrets.mask(text) !== text) return "the call holds a secret.";
  if (text.length > MAX_SAVED_CHARS) return "the call is too long to make a rule of.";
  if ("call" in subject) return subject.catastrophic ? "a catastrophic call needs a person each time." : undefined;

  // A path that is to be read and does not exist yet may turn out to be a folder.
  const mayBeFolder = await Deno.stat(text).then(({ isDirectory }) => isDirectory, () => subject.access === "read");
  if (!mayBeFolder) return undefined;
  return `saving ${text} would open all that is below it. To do that, add it to approval.allow_paths.${subject.access}.`;
}
