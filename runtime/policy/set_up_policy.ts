import type { Notify } from "../lib/notice.ts";
import type { Secrets } from "../lib/secrets.ts";
import { type Approve, type Asker, type Clarify, type Inquiry, liveAsker } from "./asker.ts";
import type { PolicyConfig } from "./config.ts";
import { Gate } from "./gate.ts";
import { readPolicyConfig } from "./hermes_approvals.ts";
import { Policy } from "./policy.ts";
import { rememberer } from "./remember.ts";
import type { Landmarks } from "./territory.ts";

interface Needs {
  config: PolicyConfig;
  landmarks: Landmarks;
  secrets: Secrets;
  approve?: Approve;
  clarify?: Clarify;
  notify: Notify;
  /** Adds an item to a list in the config file. */
  append(key: string[], item: string): Promise<unknown>;
}

/** The policy that the config describes, the gate that applies it, and the asker that goes to the callbacks. */
export function setUpPolicy(needs: Needs): { policy: Policy; gate: Gate; asker: Asker } {
  const { config, landmarks, approve, clarify, notify } = needs;

  const { rules, timeoutSeconds, unattended, warnings } = readPolicyConfig(config);
  for (const message of warnings) notify({ level: "warning", message });

  const policy = new Policy(rules, config.approval.allow_paths, landmarks);
  const asker = liveAsker(approve, timeoutSeconds, clarify);
  const callbackFor = ({ question }: Inquiry) => (question === undefined ? approve : clarify) && asker;

  const gate = new Gate({ policy, unattended, callbackFor, remember: rememberer({ ...needs, policy }) });
  return { policy, gate, asker };
}
