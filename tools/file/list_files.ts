import { join } from "node:path";
import { z } from "zod";
import { ENTRY_TYPES, type Listing } from "../../backends/machine/files/file_backend.ts";
import { machineOf } from "../../backends/machine/machine.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import { globHint, isNotFound, missingFile } from "./hints.ts";
import { displayPath, resolvePath, systemText } from "./paths.ts";

const MAX_ENTRIES = 100_000;

export function listFiles(): Tool {
  return defineTool({
    name: "list_files",
    description: "List the files and folders in a folder, hidden ones too, sorted by path.",
    effects: ["read"],
    input: z.strictObject({
      path: systemText.default(".").describe("The folder: absolute, or relative to the workspace."),
      glob: systemText.optional().describe(
        "Keep only the names that match, as `*.py`; or the paths, as `src/**/*.py`.",
      ),
      recursive: z.boolean().default(false).describe("Also list what is in the folders below."),
    }),
    output: z.object({
      entries: z.array(z.object({
        path: z.string().describe("As the other file tools take it."),
        type: z.enum(ENTRY_TYPES),
        size: z.int().describe("In bytes; 0 for anything but a file."),
      })),
      truncated: z.boolean().describe("Whether there were too many entries to look at them all."),
      hint: z.string().optional(),
    }),
    aliases: { pattern: "glob", file_glob: "glob", directory: "path" },

    intent: ({ path }, { machine }) => ({
      paths: [{ path: resolvePath(path, machine), access: "read" }],
    }),

    async run({ path, glob, recursive }, context) {
      const { scope: { machine }, signal } = context;
      const folder = resolvePath(path, machine);
      const show = (entry: string) => displayPath(join(folder, entry), machine.workspace);

      const backend = machineOf(context.scope).files(context);
      const limits = { depth: recursive ? undefined : depthOf(glob), maxEntries: MAX_ENTRIES };
      const listing = await backend.list(folder, limits, { signal }).catch(async (error) => {
        throw isNotFound(error) ? await missingFile(folder, backend, context) : error;
      });

      const kept = glob ? (await import("./filter_by_glob.ts")).filterByGlob(listing.entries, glob) : listing.entries;
      const entries = kept.map((entry) => ({ ...entry, path: show(entry.path) }));
      entries.sort((a, b) => a.path < b.path ? -1 : 1);

      const advice = glob && kept.length === 0 && (globHint(glob, show(".")) ?? depthHint(listing, limits.depth));
      const hint = [advice, describeGaps(listing, show)].filter(Boolean).join(" ");
      return { entries, truncated: listing.truncated, ...hint && { hint } };
    },
  });
}

/** How many levels a glob spans, or `undefined` if there is no limit. */
function depthOf(glob = "*"): number | undefined {
  return glob.includes("**") ? undefined : glob.split("/").length;
}

function depthHint({ entries }: Listing, depth: number | undefined): string | undefined {
  const hasUnopened = depth === 1 && entries.some(({ type }) => type === "directory");
  return hasUnopened ? "Nothing in this folder matches. Set recursive to look in the folders below it." : undefined;
}

function describeGaps({ entries, truncated, unreadable }: Listing, show: (entry: string) => string): string {
  const gaps = [];
  if (truncated) gaps.push(`Stopped after ${MAX_ENTRIES} entries. List a smaller folder, or use search_files.`);
  if (unreadable.length > 0) {
    gaps.push(
      `Folders that could not be opened (${unreadable.length}): ${unreadable.slice(0, 10).map(show).join(", ")}.`,
    );
  }
  if (entries.some(({ path, size }) => size === 0 && path.includes("\uFFFD"))) {
    gaps.push(
      "A name that is not UTF-8 is shown with \uFFFD and size 0. Use Python's os or the terminal for such a file.",
    );
  }
  return gaps.join(" ");
}
