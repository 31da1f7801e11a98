import { defineTool, z } from "../../mod.ts";

const VERBS = ["create", "list", "update", "delete", "archive"];
const THINGS = [
  "invoice",
  "ticket",
  "customer",
  "shipment",
  "meeting",
  "report",
  "device",
  "order",
  "refund",
  "contract",
];

/** Tools of the size that real servers have. Each gives its own name. */
export function manyTools(count) {
  return Array.from({ length: count }, (_, n) => {
    const [verb, thing] = [VERBS[n % VERBS.length], THINGS[Math.floor(n / VERBS.length) % THINGS.length]];
    const name = `service${Math.floor(n / 50)}_${verb}_${thing}`;

    return defineTool({
      name,
      description: `Use this to ${verb} a ${thing}. ${
        "It says at length what it does, and when to call it. ".repeat(4)
      }`,
      effects: [],
      input: z.object({
        id: z.string().optional().describe(`The ${thing}'s id.`),
        fields: z.array(z.string()).optional(),
      }),
      run: () => ({ name }),
    });
  });
}
