/** A script's open ciphers. They are the only state that V8 keeps for QuickJS, so a rewind must clear them. */

import { builtIn } from "./node_functions.ts";
import type { Copy } from "./prelude/modules/copy_format.ts";
import { rebuild } from "./rebuild_value.ts";

const METHODS = ["final", "getAuthTag", "setAAD", "setAuthTag", "setAutoPadding"] as const;

export type CipherMethod = typeof METHODS[number];

const open: Record<CipherMethod | "update", (...args: unknown[]) => unknown>[] = [];

export const cipherFunctions = {
  /** Returns the cipher's id. */
  openCipher: (encrypts: boolean, args: Copy): number =>
    open.push(builtIn("crypto")[encrypts ? "createCipheriv" : "createDecipheriv"](...rebuild(args) as unknown[])) - 1,

  updateCipher: (bytes: Uint8Array, id: number) => open[id]!.update(bytes) as Uint8Array,

  useCipher(id: number, method: CipherMethod, args: Copy): Uint8Array | undefined {
    if (!METHODS.includes(method)) throw new TypeError(`A cipher has no ${method}.`);

    const result = open[id]![method](...rebuild(args) as unknown[]);
    return result instanceof Uint8Array ? result : undefined;
  },
};

export function closeCiphers(): void {
  open.length = 0;
}
