import type { Notify } from "../lib/notice.ts";
import type { Secrets } from "../lib/secrets.ts";
import type { PolicyConfig } from "./config.ts";
import { Gate } from "./gate.ts";
import { readPolicyConfig } from "./hermes_approvals.ts";
import type { ProtectedPaths } from "./path_policy.ts";
import { Policy } from "./policy.ts";
import { type Approve, type Clarify, livePromptHandler, type PromptHandler, type UserPrompt } from "./prompt.ts";
import { rememberer } from "./remember.ts";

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

/** The policy that the config describes, the gate that applies it, and the asker that goes to the callbacks. */
export function setUpPolicy(deps: Deps): { policy: Policy; gate: Gate; onPrompt: PromptHandler } {
  const { config, protectedPaths, approve, clarify, notify } = deps;

  const { rules, timeoutSeconds, unattended, warnings } = readPolicyConfig(config);
  for (const message of warnings) notify({ level: "warning", message });

  const policy = new Policy(rules, config.approval.allow_paths, protectedPaths);
  const onPrompt = livePromptHandler(approve, timeoutSeconds, clarify);
  const callbackFor = ({ question }: UserPrompt) => (question === undefined ? approve : clarify) && onPrompt;

  const gate = new Gate({ policy, unattended, callbackFor, remember: rememberer({ ...deps, policy }) });
  return { policy, gate, onPrompt };
}
