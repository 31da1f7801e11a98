/** @import { Approval, Reply, Rights } from "./api_types.d.ts" */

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
 * @param {Rights} rights
 */
export function approvalCard(approval, send, { may_approve, may_change_rules }) {
  const { controls, button } = replyControls(send);
  const allowed = DECISIONS.filter(({ decision }) => decision !== "always" || may_change_rules);
  controls.append(...allowed.map(({ decision, label, className }) => button(label, { decision }, className)));

  return card(
    approval.catastrophic ? "approval catastrophic" : "approval",
    heading(approval, approval.catastrophic ? " may do damage that cannot be undone" : " needs approval"),
    element("p", "", visible(approval.reason)),
    element("pre", "", exactJson(approval.arguments)),
    may_approve ? controls : whoCanApprove(approval),
  );
}

/** @param {Approval} approval */
function whoCanApprove({ run_id }) {
  return element(
    "p",
    "",
    "This token may not approve. The server's operator can answer with ",
    element("code", "", `talaria runs resume ${run_id}`),
    ", or give the token ",
    element("code", "", "approve: true"),
    " in the config.",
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

  return card(
    "approval",
    heading(approval, " has a question"),
    element("p", "question", question.split(/\r?\n/).map(visible).join("\n")),
    controls,
  );
}

/**
 * When one card has been answered, the next takes the focus itself. Its first button would approve a call unread.
 * @param {string} className
 * @param {...Element} children
 */
function card(className, ...children) {
  return Object.assign(element("article", className, ...children), { tabIndex: -1 });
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
 * A group of controls that does nothing while a reply is being sent. Disabling it would drop the focus.
 * @param {Send} send
 */
function replyControls(send) {
  const controls = element("fieldset", "choices");

  /** @param {Reply} reply */
  async function submit(reply) {
    if (controls.ariaBusy) return;

    controls.ariaBusy = "true";
    await attempt(() => send(reply));
    controls.ariaBusy = null;
  }

  /** @type {(label: string, reply: Reply, className: string) => HTMLButtonElement} */
  const button = (label, reply, className) => {
    const created = element("button", className, label);
    created.type = "button";
    created.addEventListener("click", () => submit(reply));
    return created;
  };

  return { controls, button, submit };
}
