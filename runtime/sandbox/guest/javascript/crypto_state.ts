/** A script's open ciphers and hashes. They are the only state that V8 keeps for QuickJS, so a rewind clears them. */

import { builtIn } from "./node_functions.ts";
import type { Copy } from "./prelude/modules/copy_format.ts";
import { rebuild } from "./rebuild_value.ts";

const SETTERS = ["setAAD", "setAuthTag", "setAutoPadding"] as const;

export type CipherSetter = typeof SETTERS[number];

export interface HashSpec {
  algorithm: string;
  /** It makes the hash an HMAC. */
  hexKey?: string;
  outputLength?: number;
}

type Open = Record<CipherSetter | "update" | "final" | "getAuthTag" | "digest" | "copy", (...args: unknown[]) => never>;

const open = new Map<number, Open>();
let lastId = 0;

export const cryptoFunctions = {
  /** Returns the cipher's id. */
  openCipher: (encrypts: boolean, args: Copy): number =>
    keep(builtIn("crypto")[encrypts ? "createCipheriv" : "createDecipheriv"](...rebuild(args) as unknown[])),

  updateCipher: (bytes: Uint8Array, id: number): Uint8Array => find(id).update(bytes),

  setUpCipher(id: number, setter: CipherSetter, args: Copy): void {
    if (!SETTERS.includes(setter)) throw new TypeError(`A cipher has no ${setter}.`);
    find(id)[setter](...rebuild(args) as unknown[]);
  },

  /** Returns the last of the output and, if the cipher makes one, its tag. Both are short. */
  finishCipher(id: number): { output: number[]; authTag?: number[] } {
    const cipher = take(id);
    const output = Array.from<number>(cipher.final());

    try {
      return { output, authTag: Array.from<number>(cipher.getAuthTag()) };
    } catch {
      return { output };
    }
  },

  hash: (bytes: Uint8Array, spec: HashSpec): Uint8Array => (createHash(spec).update(bytes) as Open).digest(),
  openHash: (spec: HashSpec): number => keep(createHash(spec)),
  updateHash: (bytes: Uint8Array, id: number): void => void find(id).update(bytes),
  copyHash: (id: number): number => keep(find(id).copy()),
  finishHash: (id: number): Uint8Array => take(id).digest(),
};

export function clearCryptoState(): void {
  open.clear();
}

function createHash({ algorithm, hexKey, outputLength }: HashSpec): Open {
  if (hexKey === undefined) return builtIn("crypto").createHash(algorithm, { outputLength });
  return builtIn("crypto").createHmac(algorithm, Uint8Array.fromHex(hexKey));
}

function keep(opened: Open): number {
  open.set(++lastId, opened);
  return lastId;
}

function find(id: number): Open {
  if (open.has(id)) return open.get(id)!;
  throw Object.assign(new Error("Invalid state: final has already been called"), { code: "ERR_CRYPTO_INVALID_STATE" });
}

function take(id: number): Open {
  const opened = find(id);
  open.delete(id);
  return opened;
}
