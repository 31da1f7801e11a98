import { join } from "node:path";
import { Refusal } from "./endpoint.ts";
import type { RunFolder } from "./run_folder.ts";

/**
 * Which groups have left for the trainer. Atropos cannot tell a repeat, so a group's file is made before it is sent,
 * which only one process can do, and is filled in once the trainer has answered.
 */
export class Ledger {
  readonly #path: string;

  constructor({ path }: RunFolder) {
    this.#path = join(path, "submitted");
  }

  async stateOf(key: string): Promise<"unsent" | "sent" | "unknown"> {
    try {
      return await Deno.readTextFile(join(this.#path, key)) === "" ? "unknown" : "sent";
    } catch (error) {
      if (error instanceof Deno.errors.NotFound) return "unsent";
      throw error;
    }
  }

  /** Gives `undefined`, and does not send, if another call got there first. */
  async once<Receipt extends string>(key: string, send: () => Promise<Receipt>): Promise<Receipt | undefined> {
    const file = join(this.#path, key);
    await Deno.mkdir(this.#path, { recursive: true });

    try {
      await Deno.writeTextFile(file, "", { createNew: true });
    } catch (error) {
      if (error instanceof Deno.errors.AlreadyExists) return undefined;
      throw error;
    }

    try {
      const receipt = await send();
      await Deno.writeTextFile(file, `${receipt}\n`);
      return receipt;
    } catch (error) {
      if (error instanceof Refusal) await Deno.remove(file);
      throw error;
    }
  }
}
