/** @import { Approval, Reply } from "./answers.d.ts" */

import { visible } from "../../../runtime/lib/text.ts";
import { element } from "./elements.js";
import { exactJson } from "./format.js";
import { attempt } from "./problem.js";

const CHOICES = [
  { decision: "once", label: "Allow once", className: "primary" },
  { decision: "session", label: "For the session", className: "" },
  { decision: "always", label: "Always", className: "" },
  { decision: "deny", label: "Deny", className: "deny" },
];

/**
 * A question with the whole of its call. Nothing is cut or scrolled away, and the answers come after it.
 * @param {Approval} approval
 * @param {(reply: Reply) => Promise<void>} answer
 */
export function approvalCard(approval, answer) {
  const choices = element("fieldset", "choices");

  for (const { decision, label, className } of CHOICES) {
    const button = choices.appendChild(element("button", className, label));
    button.addEventListener("click", async ({ detail: clicks }) => {
      // The second half of a double click may land on the next question, which has moved up.
      if (clicks > 1) return;

      choices.disabled = true;
      await attempt(() => answer({ decision }));
      choices.disabled = false;
    });
  }

  const link = element("a", "note", "Open run");
  link.href = `#script/${approval.run_id}`;

  const need = approval.catastrophic ? " may do damage that cannot be undone" : " needs approval";
  return element(
    "article",
    approval.catastrophic ? "approval catastrophic" : "approval",
    element("h3", "", element("span", "fill", element("code", "", visible(approval.tool)), need), link),
    element("p", "", visible(approval.reason)),
    element("pre", "", exactJson(approval.arguments)),
    choices,
  );
}
