import { z } from "zod";
import type { Tool } from "../runtime/tool.ts";

/** For each action of a tool that calls a service: the arguments that it cannot do without, and whether it writes. */
export type ActionTable<Args> = Readonly<
  Record<string, { needs: readonly (keyof Args & string)[]; writes?: true }>
>;

/** A function for each action of `Table`, which is sure of the arguments that its action needs. */
export type ActionHandlers<Args, Table extends ActionTable<Args>, Api, Result> = {
  [Name in keyof Table]: (
    api: Api,
    args: Args & Required<Pick<Args, Table[Name]["needs"][number]>>,
    signal: AbortSignal,
  ) => Promise<Result>;
};

/** An argument of some actions only. Models often fill in the others with "", which counts as absent. */
export function omissible<Schema extends z.ZodType>(schema: Schema) {
  return z.preprocess((given) => given === "" ? undefined : given, schema.optional()).optional();
}

/** What follows from a table: the tool's description, its input with an `action`, and which of its calls only read. */
export function fromActionTable<Shape extends z.ZodRawShape, Name extends string>(
  summary: string,
  shape: Shape,
  table: Readonly<Record<Name, { needs: readonly (keyof Shape & string)[]; writes?: true }>>,
) {
  const names = Object.keys(table) as Name[];
  const signatures = names.map((name) => `${name}(${table[name].needs.join(", ")})`);

  const input = z.strictObject({ action: z.enum(names), ...shape }).superRefine((parsed, context) => {
    const args = parsed as Record<string, unknown> & { action: Name };

    for (const name of table[args.action].needs) {
      if (args[name] === undefined) {
        context.addIssue({ code: "custom", path: [name], message: `${args.action} needs it` });
      }
    }
  });

  return {
    description: `${summary} Actions: ${signatures.join(", ")}.`,
    input,
    effects: ["network", "write"],
    isPartlySafe: true,
    intent: ({ action }: { action: Name }) => table[action].writes ? {} : { effects: ["network" as const] },
  } satisfies Partial<Tool>;
}
