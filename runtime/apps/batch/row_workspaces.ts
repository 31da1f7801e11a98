import { dirname, join } from "node:path";
import { systemReason } from "../../config/read_text.ts";
import { temporaryFolder } from "../../process/reaper.ts";
import type { Row } from "./row.ts";
import type { RowMachine } from "./row_machine.ts";

export interface RowWorkspace extends AsyncDisposable {
  path: string;
  /** The folder that holds those of all rows. */
  root: string;
}

/** A new folder for each row. None outlives the runtime. */
export class RowWorkspaces implements AsyncDisposable {
  readonly #onGone: (path: string) => Promise<void>;
  #root?: ReturnType<typeof temporaryFolder>;

  constructor(onGone: (path: string) => Promise<void>) {
    this.#onGone = onGone;
  }

  async create(): Promise<RowWorkspace> {
    const { path: root } = await (this.#root ??= temporaryFolder("talaria-rows-"));
    const path = join(root, crypto.randomUUID().slice(0, 13));
    Deno.mkdirSync(path);

    const remove = async () => {
      await this.#onGone(path);
      // What a command has made unremovable goes with the root.
      await Deno.remove(path, { recursive: true }).catch(() => {});
    };
    return { path, root, [Symbol.asyncDispose]: remove };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await using _root = await this.#root?.catch(() => undefined);
  }
}

export async function layFiles({ machine, write = writeHere }: RowMachine, files: Row["files"] = {}): Promise<void> {
  for (const [name, text] of Object.entries(files)) {
    try {
      await write(join(machine.workspace, name), new TextEncoder().encode(text));
    } catch (cause) {
      throw new Error(`The row's file ${name} cannot be written: ${systemReason(cause).replace(/\.$/, "")}.`, {
        cause,
      });
    }
  }
}

/** It blocks, which for a row's small files is over sooner than a hand-over to the thread pool. */
function writeHere(path: string, bytes: Uint8Array): Promise<void> {
  Deno.mkdirSync(dirname(path), { recursive: true });
  return Promise.resolve(Deno.writeFileSync(path, bytes));
}
