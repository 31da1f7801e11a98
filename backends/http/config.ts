import { z } from "zod";

const host = z.string().refine(
  (text) => /^[^/?#@*\s]+$/.test(text) && URL.canParse(`http://${text}`),
  "Expected a host, or a host and a port, such as localhost:3000",
);

export const securityConfig = z.strictObject({
  allow_private_urls: z.union([z.boolean(), z.array(host)]).default(false)
    .describe("Let tools reach private, loopback and link-local addresses: all of them, or only the listed hosts."),
}).prefault({});

export type SecurityConfig = z.output<typeof securityConfig>;
