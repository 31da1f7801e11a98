/** @import { Approval, Reply } from "./api_types.d.ts" */

import { visible } from "../../../runtime/lib/text.ts";
import { attempt, element } from "./elements.js";
import { exactJson } from "./format.js";

/** @typedef {(reply: Reply) => Promise<void>} Send */

const DECISIONS = [
  { decision: "once", label: "Allow once", className: "primary" },
  { decision: "session", label: "For the session", className: "" },
  { decision: "always", label: "Always", className: "" },
  { decision: "deny", label: "Deny", className: "deny" },
];

/**
 * A request for approval. It shows the whole call above the buttons, with nothing cut or scrolled away.
 * @param {Approval} approval
 * @param {Send} send
 */
export function approvalCard(approval, send) {
  const { controls, button } = replyControls(send);
  controls.append(...DECISIONS.map(({ decision, label, className }) => button(label, { decision }, className)));

  return element(
    "article",
    approval.catastrophic ? "approval catastrophic" : "approval",
    heading(approval, approval.catastrophic ? " may do damage that cannot be undone" : " needs approval"),
    element("p", "", visible(approval.reason)),
    element("pre", "", exactJson(approval.arguments)),
    controls,
  );
}

/**
 * A question, with a button for each choice and a text box for any other answer.
 * @param {Approval} approval
 * @param {Send} send
 */
export function questionCard(approval, send) {
  const { question = "", choices = [] } = approval;
  const { controls, button, submit } = replyControls(send);

  const box = element("input", "fill");
  box.required = true;
  box.placeholder = box.ariaLabel = "Your answer";

  const decline = button("Decline", { decision: "deny" }, "deny");
  const form = element("form", "own-answer", box, element("button", "primary", "Send"), decline);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit({ answer: box.value });
  });
  controls.append(...choices.map((choice) => button(visible(choice), { answer: choice }, "offered")), form);

  return element(
    "article",
    "approval",
    heading(approval, " has a question"),
    element("p", "question", question.split(/\r?\n/).map(visible).join("\n")),
    controls,
  );
}

/**
 * @param {Approval} approval
 * @param {string} suffix
 */
function heading({ tool, run_id }, suffix) {
  const link = element("a", "note", "Open run");
  link.href = `#script/${run_id}`;
  return element("h3", "", element("span", "fill", element("code", "", visible(tool)), suffix), link);
}

/**
 * A group of controls that is disabled while a reply is being sent.
 * @param {Send} send
 */
function replyControls(send) {
  const controls = element("fieldset", "choices");

  /** @param {Reply} reply */
  async function submit(reply) {
    controls.disabled = true;
    await attempt(() => send(reply));
    controls.disabled = false;
  }

  /** @type {(label: string, reply: Reply, className: string) => HTMLButtonElement} */
  const button = (label, reply, className) => {
    const created = element("button", className, label);
    created.type = "button";
    // The second click of a double click may land on the next card, which has moved up.
    created.addEventListener("click", ({ detail: clicks }) => clicks > 1 || submit(reply));
    return created;
  };

  return { controls, button, submit };
}
