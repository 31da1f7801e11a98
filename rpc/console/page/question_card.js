/** @import { Approval, Reply } from "./answers.d.ts" */

import { visible } from "../../../runtime/lib/text.ts";
import { element } from "./elements.js";
import { attempt } from "./problem.js";

/**
 * A question that takes words: a button for each choice, and a box for any other answer.
 * @param {Approval} approval
 * @param {(reply: Reply) => Promise<void>} send
 */
export function questionCard({ run_id, tool, question = "", choices = [] }, send) {
  const controls = element("fieldset", "choices");

  /** @param {Reply} reply */
  async function answer(reply) {
    controls.disabled = true;
    await attempt(() => send(reply));
    controls.disabled = false;
  }

  /**
   * @param {string} label
   * @param {Reply} reply
   */
  function button(label, reply, className = "") {
    const made = element("button", className, label);
    made.type = "button";
    // The second half of a double click may land on the next question, which has moved up.
    made.addEventListener("click", ({ detail: clicks }) => clicks > 1 || answer(reply));
    return made;
  }

  const box = element("input", "fill");
  box.required = true;
  box.placeholder = box.ariaLabel = "Your answer";

  const decline = button("Decline", { decision: "deny" }, "deny");
  const form = element("form", "own-answer", box, element("button", "primary", "Send"), decline);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    answer({ answer: box.value });
  });
  controls.append(...choices.map((choice) => button(visible(choice), { answer: choice }, "offered")), form);

  const link = element("a", "note", "Open run");
  link.href = `#script/${run_id}`;

  return element(
    "article",
    "approval",
    element("h3", "", element("span", "fill", element("code", "", visible(tool)), " has a question"), link),
    element("p", "question", question.split(/\r?\n/).map(visible).join("\n")),
    controls,
  );
}
