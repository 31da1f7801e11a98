import { z } from "zod";

const webAddress = z.url({ protocol: /^https?$/, error: "Expected an http or https address." });

const pythonConfig = z.strictObject({
  packages: z.array(z.string().trim().min(1)).default([])
    .describe("What scripts may import: requirements such as tabulate>=0.9, or paths of wheel files."),
  index_url: webAddress.optional()
    .describe("The package index. By default PIP_INDEX_URL, or else the one that this machine's pip uses."),
  distribution_url: z.union([webAddress, z.literal(false)]).optional()
    .describe("The folder that holds Pyodide's own builds of packages. With false, only the index is used."),
}).prefault({});

export type PythonConfig = z.output<typeof pythonConfig>;

export const sandboxConfig = z.strictObject({
  memory_mb: z.int().min(8).max(4096).default(512)
    .describe("The memory that one run may use, above that of the warm process."),
  reuse: z.boolean().optional()
    .describe("Whether a process serves more than one run. By default it does, except for an API token under safe."),
  pool_size: z.int().min(1).default(8)
    .describe("The most processes for each engine, and so the most runs at once. They start as they are needed."),
  max_queue: z.int().min(0).default(512)
    .describe("The most runs that may wait for a process, for each engine. A batch's rows are not held to it."),
  cache_dir: z.string().min(1).optional()
    .describe("Where the Python snapshot and packages are kept. By default, cache in the home folder."),
  python: pythonConfig,
}).prefault({});

export type SandboxConfig = z.output<typeof sandboxConfig>;
