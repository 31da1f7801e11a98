import { dirname, join } from "node:path";
import { systemReason } from "../../../config/read_text.ts";
import { removeFolders } from "../../../lib/fs.ts";
import { temporaryFolder } from "../../../process/reaper.ts";
import type { MachineFor, MachineInfo } from "../../../tool/machine_info.ts";
import { rowDataFolder } from "../../../tool/owner_data.ts";
import type { Principal } from "../../../tool/scope.ts";
import type { Row } from "../dataset/row.ts";
import { DiskGuard, type RowDisk } from "./disk_guard.ts";
import type { RowFiles } from "./row_files.ts";

export interface RowWorkspace extends AsyncDisposable {
  path: string;
  root: string;
  /** The same for all rows. */
  diskGuard: DiskGuard;
}

/** A new folder for each row. None outlives the runtime. */
export class RowWorkspaces implements AsyncDisposable {
  readonly #onGone: (path: string) => Promise<void>;
  #root?: ReturnType<typeof temporaryFolder>;
  #diskGuard?: DiskGuard;

  constructor(onGone: (path: string) => Promise<void>) {
    this.#onGone = onGone;
  }

  async create(): Promise<RowWorkspace> {
    const { path: root } = await (this.#root ??= temporaryFolder("rows-", { followsTmpdir: true }));
    const path = join(root, crypto.randomUUID().slice(0, 13));
    await Deno.mkdir(path);

    const remove = async () => {
      await this.#onGone(path);
      // If a command has made something unremovable, it is removed later with the root.
      await removeFolders([path, rowDataFolder(path)]);
    };
    return { path, root, diskGuard: this.#diskGuard ??= new DiskGuard(root), [Symbol.asyncDispose]: remove };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await using _root = await this.#root?.catch(() => undefined);
  }
}

export async function writeRowFiles(
  { machine, write = writeHere }: RowMachine,
  files: Row["files"] = {},
): Promise<void> {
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

/** Writes synchronously, which for a row's small files is faster than using the thread pool. */
function writeHere(path: string, bytes: Uint8Array): Promise<void> {
  Deno.mkdirSync(dirname(path), { recursive: true });
  return Promise.resolve(Deno.writeFileSync(path, bytes));
}

/** A new, empty workspace for one row of a batch. Disposing of it destroys what is in it. */
export interface RowMachine extends AsyncDisposable {
  readonly machine: MachineInfo;
  /** Absent if the workspace is on this machine. */
  write?(path: string, bytes: Uint8Array): Promise<void>;
  files(): Promise<RowFiles>;
  /** Present if the workspace is on this machine. */
  readonly disk?: RowDisk;
}

export interface RowMachineOptions {
  image?: string;
  /** Paths of the host that its commands must not read. */
  hidden?: readonly string[];
  /** Whether a check will run while the model's processes still do. */
  checksProcesses?: boolean;
}

export interface MachineProvider {
  machineFor: MachineFor;
  /** Creates a row's machine on the principal's backend. `folder` is the row's workspace on the host. */
  rowMachine(
    principal: Principal,
    folder: string,
    options: RowMachineOptions,
    signal: AbortSignal,
  ): Promise<RowMachine>;
}
