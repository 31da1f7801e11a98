/** OpenSSH's `known_hosts` format, as sshd(8) describes it. */

import { Buffer } from "node:buffer";
import { createHmac, randomBytes } from "node:crypto";

export interface KnownKey {
  type: string;
  key: Buffer;
  line: number;
  isRevoked: boolean;
}

export function hostName(host: string, port: number): string {
  return port === 22 ? host.toLowerCase() : `[${host.toLowerCase()}]:${port}`;
}

/** The keys that `text` lists for a `hostName`. Certificate authorities are left out, as ssh2 has no certificates. */
export function keysFor(text: string, name: string): KnownKey[] {
  return text.split("\n").flatMap((content, index) => {
    const fields = content.trim().split(/\s+/);
    const isRevoked = fields[0] === "@revoked";
    const [hosts, type, key] = fields.slice(isRevoked ? 1 : 0);
    if (!hosts || !type || !key || /^[#@]/.test(hosts) || !lists(hosts, name)) return [];

    return [{ type, key: Buffer.from(key, "base64"), line: index + 1, isRevoked }];
  });
}

/** What to append to `text`. The name is hashed if others there are. */
export function entryFor(text: string, name: string, key: Buffer): string {
  const hosts = /^\|1\|/m.test(text) ? hashed(name, randomBytes(20)) : name;
  const opening = text === "" || text.endsWith("\n") ? "" : "\n";
  return `${opening}${hosts} ${typeOf(key)} ${key.toString("base64")}\n`;
}

export function typeOf(key: Buffer): string {
  return key.toString("latin1", 4, 4 + key.readUInt32BE(0));
}

function lists(hosts: string, name: string): boolean {
  if (hosts.startsWith("|1|")) return hosts === hashed(name, Buffer.from(hosts.split("|")[2] ?? "", "base64"));

  const matching = hosts.toLowerCase().split(",").filter((pattern) => matches(pattern.replace(/^!/, ""), name));
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith("!"));
}

function matches(pattern: string, name: string): boolean {
  const source = pattern.replace(/[^\w*?]/g, "\\$&").replace(/\*+/g, ".*").replaceAll("?", ".");
  return new RegExp(`^${source}$`).test(name);
}

function hashed(name: string, salt: Buffer): string {
  return `|1|${salt.toString("base64")}|${createHmac("sha1", salt).update(name).digest("base64")}`;
}
