import { existsSync, lstatSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { CREATED_WORKSPACES, ownWorkspace, WORKSPACES } from "../../../runtime/config/folders.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { foldersBeside, isWorkspaceId } from "../../../runtime/tool/created_workspaces.ts";
import type { FileTrees } from "../../../runtime/tool/file_trees.ts";
import type { MachineInfo } from "../../../runtime/tool/machine_info.ts";
import { folderNameOf } from "../../../runtime/tool/owner_data.ts";

/** What created workspaces need from the backends. */
export interface WorkspaceMachines {
  machineFor(owner: string, workspace: string): MachineInfo;
  fileTrees(): Promise<FileTrees>;
  /** The created workspaces that this process keeps something for, with when each was last asked for. */
  openWorkspaces(): { path: string; usedAt: number }[];
  /** Ends the processes of a created workspace, apart from its sessions, and drops what is cached about it. */
  closeWorkspace(path: string): Promise<void>;
}

/** No owner's folder has a name that starts with a dot. */
const UPLOADS = ".uploads";

/** The folders of created workspaces. Each owner's lie side by side, so that one file process can serve them all. */
export class WorkspaceFolders {
  readonly #home: string;
  readonly #machines: WorkspaceMachines;
  #root?: string;

  constructor(home: string, machines: WorkspaceMachines) {
    this.#home = home;
    this.#machines = machines;
  }

  /** Holds uploads until they are complete. It is on the same file system as the workspaces, and no run can see it. */
  get uploads(): string {
    return join(this.#realRoot(), UPLOADS);
  }

  pathOf({ owner, id }: { owner: string; id: string }): string {
    return join(this.#realRoot(), folderNameOf(owner), id);
  }

  /** Creates whichever of a workspace's folders are missing. A script may have removed or replaced its workspace. */
  prepare(path: string): void {
    for (const folder of foldersOf(path)) {
      const stat = lstatSync(folder, { throwIfNoEntry: false });
      if (stat?.isDirectory()) continue;

      if (stat) Deno.removeSync(folder);
      Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
    }
  }

  async measure(path: string): Promise<number> {
    const trees = await this.#machines.fileTrees();

    let bytes = 0;
    for (const folder of foldersOf(path)) bytes += await trees.measure(folder);
    return bytes;
  }

  async remove(path: string): Promise<void> {
    for (const folder of foldersOf(path)) await this.#removeIfPresent(dirname(folder), basename(folder));
  }

  /** The path of each workspace that has a folder. */
  async *all(): AsyncGenerator<string> {
    const root = this.#realRoot();

    for await (const owner of Deno.readDir(root)) {
      if (!owner.isDirectory || owner.name === UPLOADS) continue;

      const ids = await Array.fromAsync(Deno.readDir(join(root, owner.name)), ({ name }) => name.split(".")[0]!);
      for (const id of new Set(ids.filter(isWorkspaceId))) yield join(root, owner.name, id);
    }
  }

  /** Whether any workspace has ever been created in this home. */
  get exist(): boolean {
    return this.#root !== undefined ||
      existsSync(join(this.#home, WORKSPACES, CREATED_WORKSPACES));
  }

  #realRoot(): string {
    return this.#root ??= ownWorkspace(this.#home, CREATED_WORKSPACES);
  }

  async #removeIfPresent(folder: string, name: string): Promise<void> {
    await (await this.#machines.fileTrees()).remove(folder, [name]).catch((error) => {
      if (!(error instanceof ToolError && error.code === "not_found")) throw error;
    });
  }
}

function foldersOf(path: string): string[] {
  return [path, ...Object.values(foldersBeside(path))];
}
