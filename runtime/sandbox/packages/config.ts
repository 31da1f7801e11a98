import { z } from "zod";

const webAddress = z.url({ protocol: /^https?$/, error: "Expected an http or https address." });

export const pythonConfig = z.strictObject({
  packages: z.array(z.string().trim().min(1)).default([])
    .describe("What scripts may import: requirements such as tabulate>=0.9, or paths of wheel files."),
  index_url: webAddress.optional()
    .describe("The package index. By default PIP_INDEX_URL, or else the one that this machine's pip uses."),
  distribution_url: z.union([webAddress, z.literal(false)]).optional()
    .describe("The folder that holds Pyodide's own builds of packages. With false, only the index is used."),
}).prefault({});

export type PythonConfig = z.output<typeof pythonConfig>;
