import { z } from "zod";
import type { Tool } from "./tool.ts";

type Rows<Name extends string, Argument extends string = string> = Readonly<
  Record<Name, { needs: readonly Argument[]; writes?: true }>
>;

/** For each action of a tool that calls a service: its required arguments, and whether it writes. */
export type ActionTable<Args> = Rows<string, keyof Args & string>;

/** A handler for each action of `Table`. Its type makes that action's required arguments non-optional. */
export type ActionHandlers<Args, Table extends ActionTable<Args>, Api, Result> = {
  [Name in keyof Table]: (
    api: Api,
    args: Args & Required<Pick<Args, Table[Name]["needs"][number]>>,
    signal: AbortSignal,
  ) => Promise<Result>;
};

/** An argument that only some actions use. Models often send "" for the unused ones, which counts as absent. */
export function optionalOrEmpty<Schema extends z.ZodType>(schema: Schema) {
  return z.preprocess((given) => given === "" ? undefined : given, schema.optional()).optional();
}

/** A tool's arguments as a union by `action`, for one function that takes them all. */
export type ActionArguments<Args, Table extends Rows<string>> = {
  [Name in keyof Table]: Args & { action: Name } & Required<Pick<Args, Table[Name]["needs"][number] & keyof Args>>;
}[keyof Table];

/** Derives a tool's description, its input with an `action`, and which of its calls only read. */
export function fromActionTable<Shape extends z.ZodRawShape, Name extends string>(
  summary: string,
  shape: Shape,
  table: Rows<Name, keyof Shape & string>,
) {
  return { ...describeActions(summary, table), input: actionInput(shape, table) };
}

/** Like `fromActionTable`, but without the input, for a tool that builds it later. */
export function describeActions<Name extends string>(summary: string, table: Rows<Name>) {
  const signatures = (Object.keys(table) as Name[]).map((name) => `${name}(${table[name].needs.join(", ")})`);

  return {
    description: `${summary} Actions: ${signatures.join(", ")}.`,
    effects: ["network", "write"],
    isPartlySafe: true,
    intent: ({ action }: { action: Name }) => table[action].writes ? {} : { effects: ["network" as const] },
  } satisfies Partial<Tool>;
}

/** The schema checks each action's required arguments, so that nobody is asked to approve an incomplete call. */
export function actionInput<Shape extends z.ZodRawShape, Name extends string>(
  shape: Shape,
  table: Rows<Name, keyof Shape & string>,
  byDefault?: NoInfer<Name>,
) {
  const names = z.enum(Object.keys(table) as Name[]);
  const action: z.ZodType<Name> = byDefault ? names.default(byDefault as never) : names;

  return z.strictObject({ action, ...shape }).superRefine((parsed, context) => {
    const args = parsed as Record<string, unknown> & { action: Name };

    for (const name of table[args.action].needs) {
      if (args[name] === undefined) {
        context.addIssue({ code: "custom", path: [name], message: `${args.action} needs it` });
      }
    }
  });
}
