import { z } from "zod";
import { image, passthrough } from "../shared_settings.ts";

export const singularityConfig = z.strictObject({
  image,
  binds: z.array(z.string()).default([]).describe("Each as host:container, with :ro or :rw."),
  env_passthrough: passthrough,
}).prefault({});

export type SingularityConfig = z.output<typeof singularityConfig>;
