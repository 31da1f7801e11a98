import { z } from "zod";
import type { BrowserLease } from "../../backends/browser/lease.ts";
import type { Target } from "../../backends/browser/page/refs.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import { type Browse, pageResult, WRITE_EFFECTS } from "./browse.ts";

const MASKED_TEXT = "••••••••";

const ref = z.string("Expected a ref from the latest snapshot, such as e5 or @e5").regex(/^@?e\d+$/);
const text = z.union([z.string(), z.number().transform(String)]);
const fieldValue = z.union([text, z.boolean(), z.array(text)]);

const dialogInfo = z.object({
  id: z.string(),
  type: z.string(),
  message: z.string(),
  default_prompt: z.string().optional(),
  action: z.enum(["accept", "dismiss"]).optional(),
});

const formInput = z.strictObject({
  fields: z.union([z.array(z.object({ ref, value: fieldValue })), z.record(ref, fieldValue)])
    .describe("Text for a text field, true or false for a checkbox or radio button, an option or several for a list."),
  submit: z.union([z.boolean(), ref]).default(false).describe(
    "A button to click after; or true, to submit the last field's form.",
  ),
});

/** The tools that click, type and answer dialogs. */
export function inputTools(browse: Browse): Tool[] {
  const pressKey = (name: string, description: string) =>
    defineTool({
      name,
      description,
      effects: WRITE_EFFECTS,
      input: z.strictObject({ key: z.string().min(1).max(100) }),
      output: pageResult.extend({ pressed: z.string() }),
      run: ({ key }, context) => browse(context, (lease) => lease.do("press", { key }).then(() => ({ pressed: key }))),
    });

  return [
    defineTool({
      name: "browser_click",
      description: "Click an element, by its ref in the latest snapshot. A tab that this opens becomes the page.",
      effects: WRITE_EFFECTS,
      input: z.strictObject({ ref }),
      output: pageResult.extend({ clicked: z.string() }),
      aliases: { target: "ref", element: null },

      run: ({ ref }, context) =>
        browse(context, async (lease) => {
          const target = lease.target(ref);
          await lease.do("click", { target });
          return { clicked: `@${target.name}` };
        }),
    }),

    defineTool({
      name: "browser_type",
      description: "Replace the text of a field, by its ref in the latest snapshot.",
      effects: WRITE_EFFECTS,
      input: z.strictObject({ ref, text, submit: z.boolean().default(false).describe("Press Enter after.") }),
      output: pageResult.extend({ typed: z.string().describe("Dots, for a password."), element: z.string() }),
      aliases: { target: "ref", value: "text", element: null },

      run: ({ ref, text, submit }, context) =>
        browse(context, async (lease) => {
          const target = lease.target(ref);
          const { isSecret = true } = await lease.do("fill", { target, value: text }) ?? {};

          if (submit && !lease.hasPendingDialog) await lease.do("press", { key: "Enter" });
          return { typed: isSecret ? MASKED_TEXT : text, element: `@${target.name}` };
        }),
    }),

    defineTool({
      name: "browser_form",
      description: "Fill in several fields in order, by their refs, and submit them if asked.",
      effects: WRITE_EFFECTS,
      input: formInput,
      output: pageResult.extend({
        filled: z.array(z.string()),
        submitted: z.boolean(),
        invalid: z.string().optional().describe("Why the browser would not submit the form."),
      }),
      run: (args, context) => browse(context, (lease) => fillForm(lease, args)),
    }),

    defineTool({
      name: "browser_select_option",
      description: "Choose in a <select>, by each option's label or value.",
      effects: WRITE_EFFECTS,
      input: z.strictObject({ ref, values: z.union([z.array(text), text]) }),
      output: pageResult.extend({ selected: z.array(z.string()).describe("Their values."), element: z.string() }),
      aliases: { target: "ref", value: "values", option: "values", label: "values", element: null },

      run: ({ ref, values }, context) =>
        browse(context, async (lease) => {
          const target = lease.target(ref);
          const wanted = [values].flat();
          return {
            selected: await lease.do("select", { target, values: wanted }) ?? wanted,
            element: `@${target.name}`,
          };
        }),
    }),

    pressKey("browser_press_key", "Press a key where the focus is, such as Enter, Tab, ArrowDown or Control+a."),
    pressKey("browser_press", "The same as browser_press_key."),

    defineTool({
      name: "browser_dialog",
      description: "Answer the confirm or prompt dialog that a result lists in pending_dialogs.",
      effects: WRITE_EFFECTS,
      input: z.strictObject({
        action: z.enum(["accept", "dismiss"]),
        prompt_text: z.string().optional(),
        dialog_id: z.string().optional().describe("By default, the first that waits."),
      }),
      output: pageResult.extend({ dialog: dialogInfo.optional() }),

      run: ({ action, prompt_text: text, dialog_id: id }, context) =>
        browse(context, async (lease) => ({ dialog: await lease.do("answer", { action, text, id }) })),
    }),
  ];
}

/** Stops early if a dialog opens, because the next step would dismiss it. */
async function fillForm(lease: BrowserLease, { fields, submit }: z.output<typeof formInput>) {
  const listed = Array.isArray(fields) ? fields : Object.entries(fields).map(([ref, value]) => ({ ref, value }));
  const steps = listed.map(({ ref, value }) => ({ target: lease.target(ref), value }));
  const button = typeof submit === "string" ? lease.target(submit) : undefined;
  const filled: string[] = [];

  try {
    for (const step of steps) {
      await lease.do("fill", step);
      filled.push(`@${step.target.name}`);
      if (lease.hasPendingDialog) return { filled, submitted: false };
    }

    return {
      filled,
      ...submit === false ? { submitted: false } : await submitForm(lease, button, steps.at(-1)?.target),
    };
  } catch (error) {
    if (!(error instanceof ToolError) || filled.length === 0) throw error;
    throw new ToolError(error.code, `${error.message} These were filled in before that: ${filled.join(", ")}.`);
  }
}

/** Clicks the button if there is one, and otherwise submits from the last field. */
async function submitForm(
  lease: BrowserLease,
  button?: Target,
  field?: Target,
): Promise<{ submitted: boolean; invalid?: string }> {
  const target = button ?? field;
  const invalid = target && await lease.do("validationError", { target });

  if (target) await lease.do(button ? "click" : "submit", { target });
  else await lease.do("press", { key: "Enter" });
  return invalid ? { submitted: false, invalid } : { submitted: true };
}
