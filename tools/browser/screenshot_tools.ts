import { z } from "zod";
import { machineOf } from "../../backends/machine/machine.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import { displayPath, resolvePath, systemText, usingFiles } from "../file/paths.ts";
import type { VisionDeps } from "../vision/config.ts";
import { type Browse, pageResult, READ_EFFECTS, WRITE_EFFECTS } from "./browse.ts";

const FOLDER = "screenshots";

const screenshotInput = z.strictObject({
  path: systemText.refine((path) => !path.endsWith("/"), "Must name a file, so it cannot end with a slash").optional()
    .describe(`A .png or .jpg file. By default, a new one in ${FOLDER}/.`),
  full_page: z.boolean().default(false).describe("The whole page, and not only what is in view."),
});

export function screenshotTools(browse: Browse, { home, vision }: { home: string; vision: VisionDeps }): Tool[] {
  // `intent` and `run` must get the same generated name, so that the policy checks the file that is written.
  const generatedNames = new WeakMap<object, string>();
  const nameOf = (args: z.output<typeof screenshotInput>) =>
    args.path ?? generatedNames.getOrInsertComputed(args, () => `${FOLDER}/${crypto.randomUUID().slice(0, 8)}.png`);

  return [
    defineTool({
      name: "browser_screenshot",
      description: "Save a picture of the page in the workspace. To have it described, use browser_vision.",
      effects: WRITE_EFFECTS,
      usesMachine: true,
      input: screenshotInput,
      output: pageResult.extend({ screenshot_path: z.string(), path: z.string(), bytes_written: z.int() }),
      aliases: { filename: "path", output_path: "path", fullPage: "full_page" },

      intent: (args, { machine }) => usingFiles("write", [resolvePath(nameOf(args), machine)]),

      run: (args, context) =>
        browse(context, async (lease) => {
          const { scope, signal } = context;
          const path = resolvePath(nameOf(args), scope.machine);
          const type = /\.jpe?g$/i.test(path) ? "jpeg" : "png";

          const bytes = Uint8Array.fromBase64(await lease.do("screenshot", { fullPage: args.full_page, type }));
          await machineOf(scope).files(context).write(path, { bytes }, { signal });
          return {
            screenshot_path: path,
            path: displayPath(path, scope.machine.workspace),
            bytes_written: bytes.length,
          };
        }),
    }),

    defineTool({
      name: "browser_vision",
      description: "Ask a model about what is in view, for what a snapshot cannot tell, such as layout or pictures.",
      effects: READ_EFFECTS,
      input: z.strictObject({
        question: z.string().regex(/\S/, "The question is blank"),
        annotate: z.boolean().default(false).describe("Number the controls in the picture. 5 stands for the ref e5."),
      }),
      output: pageResult.extend({
        analysis: z.string(),
        screenshot_path: z.string(),
        annotations: z.array(z.object({ label: z.int(), ref: z.string(), role: z.string(), name: z.string() }))
          .optional(),
      }),
      aliases: { prompt: "question" },

      run: (args, context) =>
        browse(context, async (lease) => {
          const { analyzePage } = await import("./analyze_page.ts");
          return await analyzePage(lease, args, { home, vision }, context);
        }),
    }),
  ];
}
