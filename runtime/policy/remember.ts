import { messageOf } from "../lib/errors.ts";
import type { Notify } from "../lib/notice.ts";
import type { Secrets } from "../lib/secrets.ts";
import type { Policy, Subject } from "./policy.ts";

const MAX_SAVED_CHARS = 2000;

interface Deps {
  policy: Policy;
  secrets: Secrets;
  notify: Notify;
  /** Adds an item to a list in the config file. */
  append(key: string[], item: string): Promise<unknown>;
}

/** Carries out an answer of "always": for this runtime at once, and for later ones through the config file. */
export function rememberer({ policy, secrets, notify, append }: Deps): (subject: Subject) => Promise<void> {
  return async (subject) => {
    const objection = await objectionTo(subject, secrets);
    if (objection) {
      return notify({ level: "warning", message: `The approval was not saved, and counts as "session": ${objection}` });
    }

    const { key, item } = policy.allow(subject);
    try {
      await append(["approval", ...key], item);
    } catch (error) {
      notify({
        level: "warning",
        message: `The approval was not saved, and ends with this process: ${messageOf(error)}`,
      });
    }
  };
}

async function objectionTo(subject: Subject, secrets: Secrets): Promise<string | undefined> {
  const text = "call" in subject ? subject.call : subject.path;
  if (secrets.mask(text) !== text) return "the call holds a secret.";
  if (text.length > MAX_SAVED_CHARS) return "the call is too long to make a rule of.";
  if ("call" in subject) return subject.catastrophic ? "a catastrophic call needs a person each time." : undefined;

  // What a call would read, and is not there yet, may turn out to be a folder.
  const mayBeFolder = await Deno.stat(text).then(({ isDirectory }) => isDirectory, () => subject.access === "read");
  if (!mayBeFolder) return undefined;
  return `saving ${text} would open all that is below it. To do that, add it to approval.allow_paths.${subject.access}.`;
}
