import ipaddr from "ipaddr.js";

export type AddressKind = "public" | "loopback" | "private" | "link-local" | "reserved";

/** By ipaddr.js's names for ranges. Any other range is reserved. */
const KINDS: Readonly<Record<string, AddressKind>> = {
  unicast: "public",
  loopback: "loopback",
  unspecified: "loopback",
  private: "private",
  carrierGradeNat: "private",
  uniqueLocal: "private",
  linkLocal: "link-local",
};

/** Where the IPv4 address starts, in bytes, in the IPv6 ranges that only wrap one. */
const WRAPPED: readonly [range: string, start: number][] = [
  ["::ffff:0:0/96", 12],
  ["::ffff:0:0:0/96", 12],
  ["64:ff9b::/96", 12],
  ["2002::/16", 2],
];

/** The only part of IPv6 that is handed out for the internet. */
const GLOBAL_UNICAST = ipaddr.parseCIDR("2000::/3");

/** Text that is not an IPv4 or IPv6 address counts as reserved. */
export function addressKind(address: string): AddressKind {
  if (!ipaddr.isValid(address)) return "reserved";

  const parsed = ipaddr.parse(address);
  const kind = KINDS[parsed.range()] ?? "reserved";
  if (parsed.kind() === "ipv4") return kind;

  const [, start] = WRAPPED.find(([range]) => parsed.match(ipaddr.parseCIDR(range))) ?? [];
  if (start !== undefined) return addressKind(parsed.toByteArray().slice(start, start + 4).join("."));
  return kind === "public" && !parsed.match(GLOBAL_UNICAST) ? "reserved" : kind;
}
