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

const javascriptConfig = z.strictObject({
  registry_url: webAddress.optional()
    .describe(
      "The npm registry. By default, the one in NPM_CONFIG_REGISTRY or ~/.npmrc, or else the one that Deno uses.",
    ),
}).prefault({});

export const sandboxConfig = z.strictObject({
  memory_mb: z.int().min(8).max(4096).default(512)
    .describe("The memory that one run may use, above that of the warm process."),
  total_memory_mb: z.int().min(8).optional()
    .describe("While runs and sessions use this much memory in all, new ones wait. By default, half of the machine's."),
  reuse: z.boolean().default(false)
    .describe("Whether to rewind one process between runs of the same owner, workspace and toolsets. It is faster."),
  fork: z.boolean().default(true)
    .describe("Whether to fork processes from a warm template, on Linux. Otherwise each one is started anew."),
  pool_size: z.int().min(1).optional()
    .describe("The most runs at once, for each engine. By default, only memory and busy cores limit them."),
  max_queue: z.int().min(0).default(512)
    .describe("The most runs of one owner that may wait to start, for each engine. A batch's rows are not held to it."),
  auto_install: z.boolean().default(true)
    .describe("Whether a well-known package is installed when a script first imports it."),
  cache_dir: z.string().min(1).optional()
    .describe("Where the Python snapshot and packages are kept. By default, cache in the home folder."),
  python: pythonConfig,
  javascript: javascriptConfig,
}).prefault({});

export type SandboxConfig = z.output<typeof sandboxConfig>;
