import { z } from "zod";
import { searchConfig } from "../../backends/search/plan_search.ts";
import { timeoutSeconds } from "../../runtime/config/timeout_seconds.ts";
import { MIB } from "../../runtime/lib/limits.ts";

export const webConfig = z.strictObject({
  ...searchConfig.shape,
  timeout: timeoutSeconds.default(30).describe("Seconds for one page or request, with its redirects."),
  max_bytes: z.int().min(1).max(40 * MIB).default(10 * MIB).describe("The largest answer, once decompressed."),
}).prefault({});

export type WebConfig = z.output<typeof webConfig>;
