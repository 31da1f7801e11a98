import { z } from "zod";

const host = z.string().refine(
  (text) => /^[^/?#@*\s]+$/.test(text) && URL.canParse(`http://${text}`),
  "Expected a host, or a host and a port, such as localhost:3000",
);

export const privateUrls = z.union([z.boolean(), z.array(host)]).default(false);

/** A list that cannot be applied in full is an error, because a warning would leave sites unblocked. */
const websiteBlocklist = z.strictObject({
  enabled: z.boolean().default(true).describe("With false, the list is not in force."),
  domains: z.array(z.string().refine(blockedHost, "Expected a domain, such as example.com or *.example.com"))
    .default([]).describe("Sites that no tool may open, with their subdomains."),
  shared_files: z.array(z.string()).default([]).describe("Hermes' lists in other files. They are not read."),
}).refine(({ enabled, shared_files }) => !enabled || shared_files.length === 0, {
  path: ["shared_files"],
  message: "Talaria does not read these files. List their sites under domains",
});

/** The host that an entry of the blocklist names. As in Hermes, it may be written as a URL, or with `www.`. */
export function blockedHost(entry: string): string | undefined {
  const url = URL.parse(`http://${entry.trim().replace(/^(\w+:\/\/)?(www\.|\*\.)?/i, "")}`);
  return url && /^[\w.:[\]-]+$/.test(url.hostname) ? url.hostname.replace(/\.$/, "") : undefined;
}

export const securityConfig = z.strictObject({
  allow_private_urls: privateUrls
    .describe("Let tools reach private, loopback and link-local addresses: all of them, or only the listed hosts."),
  website_blocklist: websiteBlocklist.optional(),
}).prefault({});

export type SecurityConfig = z.output<typeof securityConfig>;
