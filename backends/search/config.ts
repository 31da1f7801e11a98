import { z } from "zod";

/** Part of the `web` section. A name is any text, so that a file written for Hermes loads whatever it names. */
export const searchConfig = z.object({
  search_backend: z.string().optional()
    .describe("The only service that web_search asks. By default, or with auto, it tries each one that is set up."),
  use_gateway: z.boolean().default(false).describe(
    "Search only through the Tool Gateway, unless search_backend is set.",
  ),
  backend: z.string().optional().describe("Like search_backend, but both of the keys above overrule it."),
});

export type SearchConfig = z.output<typeof searchConfig>;
