import type { Notify } from "../notice.ts";
import type { Secrets } from "../secrets.ts";
import { messageOf } from "../tool_error.ts";
import type { Policy, Subject } from "./policy.ts";

const MAX_SAVED_CHARS = 2000;

interface Needs {
  policy: Policy;
  secrets: Secrets;
  notify: Notify;
  /** Adds an item to a list in the config file. */
  append(key: string[], item: string): Promise<unknown>;
}

/** Carries out an answer of "always": for this runtime at once, and for later ones through the config file. */
export function rememberer({ policy, secrets, notify, append }: Needs): (subject: Subject) => Promise<void> {
  return async (subject) => {
    const { key, item } = policy.allow(subject);
    const text = "call" in subject ? subject.call : subject.path;

    try {
      if (secrets.mask(text) !== text) throw new Error("the call holds a secret");
      if (text.length > MAX_SAVED_CHARS) throw new Error("the call is too long to make a rule of");
      await append(["approval", ...key], item);
    } catch (error) {
      notify({
        level: "warning",
        message: `The approval was not saved, and ends with this process: ${messageOf(error)}`,
      });
    }
  };
}
