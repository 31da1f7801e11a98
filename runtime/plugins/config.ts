import { z } from "zod";

export const pluginsConfig = z.strictObject({
  enabled: z.array(z.string()).optional().describe("Load only these plugins. By default, all of them."),
  disabled: z.array(z.string()).default([]).describe("Plugins that are not loaded."),
  env: z.record(z.string(), z.array(z.string().regex(/^\w+$/, "Expected the name of a variable"))).default({})
    .describe("For each plugin, the names of the variables, from the environment or .env, that it may read."),
}).prefault({});

export type PluginsConfig = z.output<typeof pluginsConfig>;
