import { Buffer } from "node:buffer";
import { createPrivateKey, sign } from "node:crypto";
import { join } from "node:path";
import ssh2, { type ParsedKey } from "ssh2";
import type { AnyAuthMethod, AuthHandlerMiddleware } from "ssh2";
import { messageOf } from "../../../runtime/lib/errors.ts";
import type { Target } from "./target.ts";

const USUAL_KEYS = ["id_ed25519", "id_ecdsa", "id_rsa"];

interface Credential {
  name: string;
  method: AnyAuthMethod;
}

export interface Credentials {
  offerNext: AuthHandlerMiddleware;
  /** The names of those that have been offered. */
  tried: Set<string>;
  /** A sentence for each that could not be used. */
  problems: string[];
}

/** What is configured comes first: a server allows few tries, and an agent may hold many keys. */
export async function gatherCredentials(target: Target): Promise<Credentials> {
  const { user: username, identity_file: keyFile, password, agentSocket } = target;
  const left: Credential[] = [];
  const tried = new Set<string>();
  const problems: string[] = [];

  async function addKey(path: string): Promise<void> {
    try {
      const key = await readPrivateKey(path, target.passphrase);
      left.push({ name: `the key ${path}`, method: { type: "publickey", username, key } });
    } catch (error) {
      const isMissing = error instanceof Deno.errors.NotFound;
      if (isMissing && path !== keyFile) return;
      problems.push(`The key ${path} cannot be used: ${isMissing ? "there is no such file" : messageOf(error)}.`);
    }
  }

  if (keyFile) await addKey(keyFile);
  if (password) left.push(...byPassword(username, password));
  if (agentSocket) left.push({ name: "the agent", method: { type: "agent", username, agent: agentSocket } });
  for (const name of keyFile ? [] : USUAL_KEYS) await addKey(join(target.keyFolder, name));

  const offerNext: AuthHandlerMiddleware = (allowed: string[] | null, _isPartial, offer) => {
    // Asking with nothing makes the server list what it takes.
    if (allowed === null) return offer({ type: "none", username });

    const next = left.find(({ method: { type } }) => allowed.includes(type === "agent" ? "publickey" : type));
    if (!next) {
      problems.push(`The server takes: ${allowed.join(", ")}.`);
      // ssh2's types leave out `false`, which is how its manual says to give up.
      return offer(false as never);
    }

    left.splice(left.indexOf(next), 1);
    tried.add(next.name);
    offer(next.method);
  };
  return { offerNext, tried, problems };
}

/** Many servers accept a password only through keyboard-interactive authentication. */
function byPassword(username: string, password: string): Credential[] {
  const methods: AnyAuthMethod[] = [{ type: "password", username, password }, {
    type: "keyboard-interactive",
    username,
    prompt: (_name, _instructions, _language, questions, answer) =>
      answer(questions.map(({ echo }) => echo ? "" : password)),
  }];
  return methods.map((method) => ({ name: "the password", method }));
}

/** Throws an error that says what is wrong with the file, and holds nothing of it. */
async function readPrivateKey(path: string, passphrase?: string): Promise<ParsedKey> {
  const key: ParsedKey | Error | undefined = ssh2.utils.parseKey(await Deno.readTextFile(path), passphrase);

  if (key instanceof Error && /passphrase/i.test(key.message)) {
    throw new Error(
      passphrase
        ? "terminal.ssh.passphrase does not open it"
        : "it is encrypted, and terminal.ssh.passphrase is not set",
    );
  }
  if (key instanceof Error || !key?.isPrivateKey()) {
    throw new Error("it is not an Ed25519, ECDSA or RSA private key in OpenSSH or traditional PEM format");
  }

  if (key.type.startsWith("ecdsa-")) fixEcdsaSigning(key);
  return key;
}

/**
 * OpenSSH stores an ECDSA secret as a signed number, so half of all keys have a leading zero. ssh2 copies that into a
 * SEC1 structure, where the width is fixed, and Deno rejects the result.
 */
function fixEcdsaSigning(key: ParsedKey): void {
  const bits = Number(key.type.slice(-3));
  const width = Math.ceil(bits / 8);

  const sec1 = Buffer.from(key.getPrivatePEM().replace(/-----.*-----/g, ""), "base64");
  const beforeLength = Buffer.from("02010104", "hex");
  const lengthAt = sec1.indexOf(beforeLength) + beforeLength.length;
  const secret = sec1.subarray(lengthAt + 1, lengthAt + 1 + sec1.readUInt8(lengthAt));
  const point = key.getPublicSSH().subarray(-2 * width);

  const fixed = createPrivateKey({
    format: "jwk",
    key: {
      kty: "EC",
      crv: `P-${bits}`,
      d: Buffer.concat([Buffer.alloc(width), secret]).subarray(-width).toString("base64url"),
      x: point.subarray(0, width).toString("base64url"),
      y: point.subarray(width).toString("base64url"),
    },
  });
  key.sign = (data) => sign(`sha${Math.min(bits, 512)}`, Buffer.from(data), fixed);
}
