import { join } from "node:path";
import type { AnyAuthMethod, AuthHandlerMiddleware } from "ssh2";
import { messageOf } from "../../../runtime/lib/errors.ts";
import { readPrivateKey } from "./private_key.ts";
import type { Target } from "./target.ts";

const USUAL_KEYS = ["id_ed25519", "id_ecdsa", "id_rsa"];

interface Credential {
  name: string;
  method: AnyAuthMethod;
}

/** The ways to log in, for one connection. */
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

/** Many servers take a password only as the answer to a question. */
function byPassword(username: string, password: string): Credential[] {
  const methods: AnyAuthMethod[] = [{ type: "password", username, password }, {
    type: "keyboard-interactive",
    username,
    prompt: (_name, _instructions, _language, questions, answer) =>
      answer(questions.map(({ echo }) => echo ? "" : password)),
  }];
  return methods.map((method) => ({ name: "the password", method }));
}
