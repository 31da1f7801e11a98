import type { z } from "zod";
import type { Kernel } from "../../../runtime/kernel.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MAX_TIMER_MS } from "../../../runtime/lib/limits.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import { ConflictError } from "../../../runtime/runs/run_control.ts";
import { newWorkspaceId } from "../../../runtime/tool/created_workspaces.ts";
import { MIN_ENTRY_BYTES } from "../../../runtime/tool/file_trees.ts";
import type { Principal } from "../../../runtime/tool/scope.ts";
import type { Client } from "../access.ts";
import { DiskQuota, UNLIMITED } from "./disk_quota.ts";
import { checkConditions, checkIsWholeFile } from "./file_headers.ts";
import { decodeFiles, type InlineFile, type inlineFiles } from "./inline_files.ts";
import { receiveFile } from "./receive_file.ts";
import { Sweeper } from "./sweeper.ts";
import { WorkspaceFolders, type WorkspaceMachines } from "./workspace_folders.ts";
import { type WorkspaceRow, WorkspaceTable } from "./workspace_table.ts";

interface Deps {
  kernel: Kernel;
  home: string;
  machines: WorkspaceMachines;
  /** `server.workspace_ttl_seconds`. */
  ttlSeconds: number;
  notify: Notify;
  closed: AbortSignal;
}

type Files = z.output<typeof inlineFiles>;

/** A workspace that does not expire until this is disposed of. */
export interface HeldWorkspace extends WorkspaceRow, Disposable {
  path: string;
}

/** The workspaces that tokens create. */
export class Workspaces implements AsyncDisposable {
  readonly quota: DiskQuota;
  readonly #deps: Deps;
  readonly #table: WorkspaceTable;
  readonly #folders: WorkspaceFolders;
  readonly #sweeper: Sweeper;

  constructor(deps: Deps) {
    const { kernel, home, machines, notify, closed } = this.#deps = deps;
    const table = this.#table = new WorkspaceTable(kernel.store);
    const folders = this.#folders = new WorkspaceFolders(home, machines);

    this.quota = new DiskQuota({ store: kernel.store, table, folders, machines, closed });
    this.#sweeper = new Sweeper({ kernel, table, folders, machines, notify, closed });
  }

  async create(client: Client, files: Files = {}, ttlSeconds = this.#deps.ttlSeconds): Promise<HeldWorkspace> {
    checkLocal(client);
    const decoded = decodeFiles(files);
    const size = decoded.reduce((sum, { bytes }) => sum + chargeFor(bytes.length), 0);
    const ttl_ms = Math.ceil(ttlSeconds * 1000);

    await this.quota.check(client, chargeFor(size));
    const row = await this.#write(() => {
      const row = { id: newWorkspaceId(), owner: client.owner, ttl_ms, expires_at: Date.now() + ttl_ms, size };
      this.quota.checkMeasured(client, chargeFor(size));
      this.#table.insert(row);
      return row;
    });

    const workspace = this.#hold(row);
    try {
      this.#folders.prepare(workspace.path);
      await this.#writeFiles(workspace.path, decoded);
      return workspace;
    } catch (error) {
      await this.#discard(workspace);
      throw error;
    }
  }

  /** Counts as a use. Throws `not_found` unless the client has this workspace. */
  async open({ owner }: Client, id: string): Promise<HeldWorkspace> {
    const row = await this.#write(() => {
      const row = this.#table.renew(id, owner);
      this.#folders.prepare(this.#folders.pathOf(row));
      return row;
    });
    return this.#hold(row);
  }

  /** Like `open`, for work that changes the size of the workspace by an unknown amount. */
  async change<Result>(client: Client, id: string, work: (path: string) => Promise<Result>): Promise<Result> {
    using workspace = await this.open(client, id);
    try {
      return await work(workspace.path);
    } finally {
      await this.#write(() => this.#table.markUnmeasured(id));
    }
  }

  list({ owner }: Client, limit: number): WorkspaceRow[] {
    return this.#table.list(owner, limit);
  }

  async delete({ owner }: Client, id: string): Promise<void> {
    this.#deps.kernel.journal.index.markOrphansInterrupted();

    await this.#write(() => {
      this.#table.find(id, owner);
      if (this.#table.isInUse(id)) {
        throw new ConflictError("A run in the workspace has not ended. Wait for it, or cancel it, and then delete.");
      }
      this.#table.delete(id);
    });
    await this.#sweeper.destroy(this.#folders.pathOf({ owner, id }));
  }

  /** Replaces a file in one step, once all of the body has arrived. Returns its size. */
  async upload(client: Client, id: string, names: string[], request: Request): Promise<number> {
    const { machines, closed } = this.#deps;
    const trees = await machines.fileTrees();
    using workspace = await this.open(client, id);
    checkIsWholeFile(request);

    /** Throws unless the file may be replaced now. Returns the room that replacing it frees. */
    const checkReplaced = () => {
      const old = trees.fileToReplace(workspace.path, names);
      checkConditions(request.headers, old);
      return old ? chargeFor(old.size) : 0;
    };

    using room = await this.quota.reserve(client, checkReplaced() + unusedCharge(workspace));
    await using file = await receiveFile(request, this.#folders.uploads, room, closed);

    await this.#write(() => {
      const row = this.#table.renew(id, client.owner);
      const growth = chargeFor(file.size) - checkReplaced();
      this.quota.checkMeasured(client, growth - unusedCharge(row));
      this.#table.grow(id, growth);
      trees.moveIn(file.path, workspace.path, names);
    });
    return file.size;
  }

  /** Starts a run in the workspace that its request chooses. A new one is deleted again if the run is refused. */
  async start<Started>(
    client: Client,
    { files, workspace: id, idempotency }: { files?: Files; workspace?: string; idempotency?: { key: string } },
    start: (principal: Principal) => Promise<Started>,
  ): Promise<Started> {
    if (files && id !== undefined) {
      const hint = "To add files to a workspace, PUT them to /v1/workspaces/{id}/files/{path}.";
      throw new ToolError("invalid_arguments", `Give either files, which makes a new workspace, or workspace. ${hint}`);
    }
    if (files && idempotency && this.#deps.kernel.journal.index.findByKey(client.owner, idempotency.key)) {
      throw new ConflictError("A run has that Idempotency-Key already.");
    }
    if (!files && client.limits.disk) await this.quota.check(client);
    if (!files && id === undefined) return await start(client);

    checkLocal(client);
    using workspace = files ? await this.create(client, files) : await this.open(client, id!);
    const admitRun = () => {
      this.#table.find(workspace.id, client.owner);
      client.admitRun?.();
    };

    try {
      const machine = this.#deps.machines.machineFor(client.owner, workspace.path);
      return await start({ ...client, workspace: workspace.path, machine, admitRun });
    } catch (error) {
      if (files) await this.#discard(workspace);
      throw error;
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#sweeper[Symbol.asyncDispose]();
  }

  /** The workspace is listed already, so a run could be changing it. */
  async #writeFiles(path: string, files: readonly InlineFile[]): Promise<void> {
    const { machines, closed } = this.#deps;
    const trees = await machines.fileTrees();

    for (const { names, bytes } of files) {
      const source = { headers: new Headers(), body: ReadableStream.from([bytes]) };
      await using file = await receiveFile(source, this.#folders.uploads, UNLIMITED, closed);
      trees.moveIn(file.path, path, names);
    }
  }

  #hold(row: WorkspaceRow): HeldWorkspace {
    const renew = () => {
      if (!this.#deps.closed.aborted) this.#write(() => this.#table.renew(row.id, row.owner)).catch(() => {});
    };
    const path = this.#folders.pathOf(row);
    const timer = setInterval(renew, Math.min(row.ttl_ms / 3, MAX_TIMER_MS));
    return { ...row, path, [Symbol.dispose]: () => clearInterval(timer) };
  }

  /** If this fails, the workspace is left to expire. */
  async #discard(workspace: HeldWorkspace): Promise<void> {
    workspace[Symbol.dispose]();
    await this.#write(() => this.#table.delete(workspace.id))
      .then(() => this.#sweeper.destroy(workspace.path)).catch(() => {});
  }

  #write<Result>(work: () => Result): Promise<Awaited<Result>> {
    return this.#deps.kernel.store.write(work);
  }
}

function checkLocal({ machine }: Client): void {
  if (!machine.remote) return;

  throw new ToolError(
    "unavailable",
    `Workspaces need the local terminal backend, and this server's is ${machine.backend}. ` +
      "Pass the data in inputs, or write it with the write_file tool.",
  );
}

/** An empty workspace counts against the quota too, until a file takes that room. */
function unusedCharge({ size }: WorkspaceRow): number {
  return chargeFor(size) - size;
}

function chargeFor(size: number): number {
  return Math.max(size, MIN_ENTRY_BYTES);
}
