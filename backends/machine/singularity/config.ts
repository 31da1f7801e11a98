import { z } from "zod";
import { image, passthrough } from "../shared_settings.ts";

const bind = z.string().regex(/^[^:,]+(:\/[^:,]*(:r[ow])?)?$/, "Expected host:/container, and :ro if it is read-only");

export const singularityConfig = z.strictObject({
  image,
  binds: z.array(bind).default([]).describe("Each as host:container, with :ro or :rw."),
  program: z.string().optional().describe("A name or a path. By default, apptainer or else singularity, on PATH."),
  data_dir: z.string().optional()
    .describe("Where pulled images and the container's own folders are kept. By default, in Talaria's home."),
  extra_args: z.array(z.string()).default([]).describe("More options for `instance start`, such as --nv."),
  env_passthrough: passthrough,
}).prefault({});

export type SingularityConfig = z.output<typeof singularityConfig>;
