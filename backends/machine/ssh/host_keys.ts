import type { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { dirname } from "node:path";
import type { ServerHostKeyAlgorithm } from "ssh2";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import { entryFor, hostName, keysFor, type KnownKey, typeOf } from "./known_hosts.ts";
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
  /** As in OpenSSH, an entry without the port can vouch for a key, but not speak against one. */
  #portless: KnownKey[] = [];
  /** A new key that the file could not take. Later connections are still held to it. */
  #unsaved?: Buffer;

  constructor(target: Target, notify: Notify) {
    this.#target = target;
    this.#notify = notify;
    this.#name = hostName(target.host, target.port);
  }

  /** Call it before each connection, so that a mended file counts at once. */
  async load(): Promise<void> {
    const { known_hosts: path, host } = this.#target;

    this.#text = await Deno.readTextFile(path).catch((error) => {
      if (error instanceof Deno.errors.NotFound) return "";
      throw refusal(`Cannot read ${path}: ${messageOf(error)}. Mend it, or set terminal.ssh.known_hosts.`);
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
  objectionTo(key: Buffer): ToolError | undefined {
    const { known_hosts: path, strict_host_key_checking: isStrict } = this.#target;
    const subject = `The host key of ${this.#name}`;

    const revoked = [...this.#listed, ...this.#portless].find((known) => known.isRevoked && known.key.equals(key));
    if (revoked) {
      return refusal(`${subject} (${describe(key)}) is revoked at ${path}:${revoked.line}. The host needs a new key.`);
    }
    if (this.#isKnown(key)) return undefined;

    const other = this.#listed.find(({ isRevoked }) => !isRevoked);
    if (other) {
      return refusal(
        `${subject} has changed: it is now ${describe(key)}, not the key at ${path}:${other.line}. ` +
          "Someone may be intercepting the connection. If the host's owner confirms the new key, remove the old one: " +
          `ssh-keygen -R '${this.#name}' -f '${path}'`,
      );
    }
    if (this.#unsaved) {
      return refusal(`${subject} has changed since the last connection. If it is right, add it to ${path}.`);
    }
    if (!isStrict) return undefined;

    return refusal(
      `${subject} (${describe(key)}) is not in ${path}, and terminal.ssh.strict_host_key_checking is on. ` +
        "Check the key, and add it there.",
    );
  }

  /** Appends a key that met no objection, if it is new. */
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
    const vouching = this.#listed.some(({ isRevoked }) => !isRevoked) ? this.#listed : this.#portless;
    return vouching.some((known) => known.key.equals(key)) || this.#unsaved?.equals(key) === true;
  }
}

function describe(key: Buffer): string {
  return `${typeOf(key)} SHA256:${createHash("sha256").update(key).digest("base64").replace(/=+$/, "")}`;
}

function refusal(message: string): ToolError {
  return new ToolError("unavailable", message);
}
