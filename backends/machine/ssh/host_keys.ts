import { Buffer } from "node:buffer";
import { createHash, createHmac, randomBytes } from "node:crypto";
import { dirname } from "node:path";
import type { ServerHostKeyAlgorithm } from "ssh2";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import type { Target } from "./target.ts";

const ALGORITHMS: ServerHostKeyAlgorithm[] = [
  "ssh-ed25519",
  "ecdsa-sha2-nistp256",
  "ecdsa-sha2-nistp384",
  "ecdsa-sha2-nistp521",
  "rsa-sha2-512",
  "rsa-sha2-256",
  "ssh-rsa",
];

/** Decides whether a server is the host that it should be. */
export class HostKeys {
  readonly #target: Target;
  readonly #notify: Notify;
  readonly #name: string;
  #text = "";
  #listed: KnownKey[] = [];
  /** As in OpenSSH, an entry without the port can confirm a key, but a mismatch with it does not reject one. */
  #portless: KnownKey[] = [];
  /** A new key that could not be saved. Later connections must still present it. */
  #unsaved?: Buffer;

  constructor(target: Target, notify: Notify) {
    this.#target = target;
    this.#notify = notify;
    this.#name = hostName(target.host, target.port);
  }

  /** Call it before each connection, so that edits to the file take effect at once. */
  async load(): Promise<void> {
    const { known_hosts: path, host } = this.#target;

    this.#text = await Deno.readTextFile(path).catch((error) => {
      if (error instanceof Deno.errors.NotFound) return "";
      throw unavailable(`Cannot read ${path}: ${messageOf(error)}. Correct it, or set terminal.ssh.known_hosts.`);
    });
    this.#listed = keysFor(this.#text, this.#name);
    this.#portless = keysFor(this.#text, hostName(host, 22));
  }

  /** Known types come first, or a server with several keys would show one that cannot be checked. */
  get algorithms(): ServerHostKeyAlgorithm[] {
    const types = [this.#listed, this.#portless]
      .map((keys) => keys.filter(({ isRevoked }) => !isRevoked).map(({ type }) => type))
      .find((found) => found.length > 0) ?? [];
    const known = ALGORITHMS.filter((name) => types.includes(name.startsWith("rsa-") ? "ssh-rsa" : name));

    return [...new Set([...known, ...ALGORITHMS])];
  }

  /** Why `key` is refused, if it is. */
  check(key: Buffer): ToolError | undefined {
    const { known_hosts: path, strict_host_key_checking: isStrict } = this.#target;
    const subject = `The host key of ${this.#name}`;

    const revoked = [...this.#listed, ...this.#portless].find((known) => known.isRevoked && known.key.equals(key));
    if (revoked) {
      return unavailable(
        `${subject} (${describe(key)}) is revoked at ${path}:${revoked.line}. The host needs a new key.`,
      );
    }
    if (this.#isKnown(key)) return undefined;

    const other = this.#listed.find(({ isRevoked }) => !isRevoked);
    if (other) {
      return unavailable(
        `${subject} has changed: it is now ${describe(key)}, not the key at ${path}:${other.line}. ` +
          "Someone may be intercepting the connection. If the host's owner confirms the new key, remove the old one: " +
          `ssh-keygen -R '${this.#name}' -f '${path}'`,
      );
    }
    if (this.#unsaved) {
      return unavailable(`${subject} has changed since the last connection. If it is right, add it to ${path}.`);
    }
    if (!isStrict) return undefined;

    return unavailable(
      `${subject} (${describe(key)}) is not in ${path}, and terminal.ssh.strict_host_key_checking is on. ` +
        "Check the key, and add it there.",
    );
  }

  /** Appends an accepted key to the file, if it is new. */
  async remember(key: Buffer): Promise<void> {
    if (this.#isKnown(key)) return;

    const path = this.#target.known_hosts;
    const subject = `the host key of ${this.#name} (${describe(key)})`;
    try {
      await Deno.mkdir(dirname(path), { recursive: true, mode: 0o700 });
      await Deno.writeTextFile(path, entryFor(this.#text, this.#name, key), { append: true });
      this.#notify({ level: "warning", message: `Added ${subject} to ${path}.` });
    } catch (error) {
      this.#unsaved = key;
      this.#notify({ level: "warning", message: `Accepted ${subject}, but could not save it: ${messageOf(error)}` });
    }
  }

  #isKnown(key: Buffer): boolean {
    const trusted = this.#listed.some(({ isRevoked }) => !isRevoked) ? this.#listed : this.#portless;
    return trusted.some((known) => known.key.equals(key)) || this.#unsaved?.equals(key) === true;
  }
}

function describe(key: Buffer): string {
  return `${typeOf(key)} SHA256:${createHash("sha256").update(key).digest("base64").replace(/=+$/, "")}`;
}

function unavailable(message: string): ToolError {
  return new ToolError("unavailable", message);
}

export interface KnownKey {
  type: string;
  key: Buffer;
  line: number;
  isRevoked: boolean;
}

export function hostName(host: string, port: number): string {
  return port === 22 ? host.toLowerCase() : `[${host.toLowerCase()}]:${port}`;
}

/**
 * The keys that a known_hosts file (see sshd(8)) lists for a `hostName`. Certificate authorities are left out, because
 * ssh2 does not support certificates.
 */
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
function entryFor(text: string, name: string, key: Buffer): string {
  const hosts = /^\|1\|/m.test(text) ? hashed(name, randomBytes(20)) : name;
  const opening = text === "" || text.endsWith("\n") ? "" : "\n";
  return `${opening}${hosts} ${typeOf(key)} ${key.toString("base64")}\n`;
}

function typeOf(key: Buffer): string {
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
