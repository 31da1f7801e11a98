import { defineTool, z } from "../../../../mod.ts";

const AWKWARD_TEXT = 'type: ends */ and """ and \\N and \'\'\'\n@deprecated \0 \u2028 \ud83d ñ "\\';

const tree = z.object({
  name: z.string(),
  get children() {
    return z.array(tree).optional();
  },
});

function tool(name, input, output) {
  return defineTool({ name, description: AWKWARD_TEXT, effects: [], input, output, run: () => null });
}

const namesInUse = "delete class new then str list Any Literal overload self tools _OfTree __init__ 2fa _ -".split(" ");

export const awkwardTools = [
  tool("list-items", z.object({ page: z.int() }), z.array(z.string())),
  tool("list_items", z.object({ all: z.boolean().default(false).describe(AWKWARD_TEXT) }), z.int()),
  ...namesInUse.map((name) => tool(name, z.object({}), z.literal(name))),
  tool("tree", tree, tree),
  tool("json", z.object({ value: z.json() }), z.json()),
  tool("open", z.looseObject({ id: z.int(), self: z.string().optional(), "a-b": z.int().optional() })),
  tool("either", z.union([z.object({ a: z.int() }), z.object({ b: z.int() })]), z.null()),
  tool(
    "fields",
    z.object({ class: z.string(), "2fa": z.int(), self: z.int(), args: z.int(), [AWKWARD_TEXT]: z.int().optional() }),
    z.object({
      "": z.enum(["*/", '"""']),
      str: z.tuple([z.int(), z.string()]),
      ratio: z.literal([0.5, -1, true]).nullable(),
      counts: z.record(z.string(), z.int()),
      both: z.intersection(z.object({ a: z.int() }), z.object({ b: z.string() })),
    }),
  ),
];
