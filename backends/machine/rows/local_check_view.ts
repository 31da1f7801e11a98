/**
 * The model's processes cannot inspect or signal those of a check on this machine. Without files of its own, a check
 * runs in a sandbox around the model's, from which it can inspect and signal them. With files, it has a separate one.
 *
 * A process that has left its session cannot be found and ended. But a sandbox is tied to the folder that it started
 * with, and not to the path. So the check's files are created in a second folder, the model's entries are moved into
 * that, and the two folders exchange names.
 */

import { join } from "node:path";
import {
  type CheckFolder,
  type CheckLayout,
  type CheckView,
  PACKAGE_INIT,
} from "../../../runtime/apps/batch/episode/row_files.ts";
import { unlessThrown } from "../../../runtime/lib/errors.ts";
import type { MachineInfo } from "../../../runtime/tool/machine_info.ts";
import { isFolder, isLink } from "../files/posix/posix.ts";
import { Folder, unlessErrno } from "../files/trees/folder.ts";
import { removeEntry } from "../files/trees/walk.ts";

export type Isolation = NonNullable<MachineInfo["isolation"]>;

/** Makes a check's machine: one with these folders, or else one around the model's. */
export type OpenMachine = (own?: Isolation) => MachineInfo & AsyncDisposable & { readonly wasInterrupted: boolean };

const MAX_DEPTH = 256;
const ROOT = Folder.ABSOLUTE;

export function localCheckView(
  workspace: string,
  layout: CheckLayout | undefined,
  openMachine: OpenMachine,
): CheckView {
  if (!layout) {
    const machine = openMachine();
    const nothing = () => Promise.resolve();
    return {
      machine,
      show: nothing,
      hide: nothing,
      wasInterrupted: () => machine.wasInterrupted,
      [Symbol.asyncDispose]: async () => await machine[Symbol.asyncDispose](),
    };
  }

  // Programs load code from the home folder too, so the check has its own.
  const base = `${workspace}.check`;
  const [other, staging] = [join(base, "workspace"), join(base, "staging")];
  const own = { home: join(base, "home"), temporaryFolder: join(base, "tmp") };
  const machine = openMachine(own);
  let isShown = false;

  function exchange(): void {
    Deno.renameSync(workspace, staging);
    Deno.renameSync(other, workspace);
    Deno.renameSync(staging, other);
    isShown = !isShown;
  }

  async function hide(): Promise<void> {
    if (!isShown) return;
    {
      using checks = enter(ROOT, workspace);
      using models = enter(ROOT, other);
      await giveBack(checks, models, layout!);
    }
    exchange();
  }

  return {
    machine,
    hide,

    async show() {
      for (const path of [other, ...Object.values(own)]) Deno.mkdirSync(path, { recursive: true });
      await ensureFolder(ROOT, workspace);
      {
        using models = enter(ROOT, workspace);
        using checks = enter(ROOT, other);
        await take(models, checks, layout, staging);
      }
      exchange();
      removeExposingLinks(ROOT, workspace, { path: workspace, depth: 0 }, layout, Deno.realPathSync(workspace));
    },

    async [Symbol.asyncDispose]() {
      await machine[Symbol.asyncDispose]();
      // What is left goes with the folder of all rows.
      await hide().catch(() => {});
      await removeEntry(ROOT, base).catch(() => {});
    },
  };
}

/** Moves the model's entries to the check's folder, except those that the check must not see, and adds its files. */
async function take(models: Folder | undefined, checks: Folder, layout: CheckFolder, staging: string): Promise<void> {
  for (const name of models?.names() ?? []) {
    if (!layout.folders.has(name) && !isReplaced(models!, name, layout)) move(models!, name, checks);
  }

  for (const [name, bytes] of layout.files) {
    Deno.writeFileSync(staging, bytes);
    ROOT.move(staging, checks, name);
  }

  for (const [name, inner] of layout.folders) {
    await ensureFolder(checks, name);
    using from = isFolder(models?.stat(name)) ? enter(models!, name) : undefined;
    using to = enter(checks, name);
    await take(from, to, inner, staging);
  }
}

/** The check's folders stay, empty, because it may be working in one. */
async function giveBack(checks: Folder, models: Folder, layout: CheckFolder): Promise<void> {
  for (const name of checks.names()) {
    const inner = isFolder(checks.stat(name)) ? layout.folders.get(name) : undefined;
    if (!inner) {
      if (isReplaced(checks, name, layout)) await removeEntry(checks, name);
      else move(checks, name, models);
      continue;
    }

    const existing = models.stat(name);
    if (existing && !isFolder(existing)) continue;
    if (!existing) models.makeFolder(name);
    {
      using from = enter(checks, name);
      using to = enter(models, name);
      await giveBack(from, to, inner);
    }
    if (!existing) unlessErrno(["ENOTEMPTY"], () => models.remove(name, true));
  }
}

function isReplaced(parent: Folder, name: string, layout: CheckFolder): boolean {
  if (layout.files.has(name) || layout.hides(name)) return true;
  if (!layout.hidesPackage(name)) return false;

  const stat = parent.stat(name);
  if (!isFolder(stat)) return isLink(stat);

  using folder = enter(parent, name);
  return folder.names().some((inner) => PACKAGE_INIT.test(inner));
}

function removeExposingLinks(
  parent: Folder,
  folderName: string,
  { path, depth }: { path: string; depth: number },
  layout: CheckLayout,
  workspace: string,
): void {
  if (depth > MAX_DEPTH) throw new Error(`The workspace has more than ${MAX_DEPTH} levels of folders.`);
  using folder = enter(parent, folderName, 0o500);

  for (const name of folder.names()) {
    const [stat, inner] = [folder.stat(name), join(path, name)];
    if (isFolder(stat)) removeExposingLinks(folder, name, { path: inner, depth: depth + 1 }, layout, workspace);
    if (!isLink(stat)) continue;

    const real = unlessThrown(() => Deno.realPathSync(inner)) ?? inner;
    if (layout.isExposedBy({ target: folder.readLink(name), real }, workspace)) folder.remove(name, false);
  }
}

async function ensureFolder(parent: Folder, name: string): Promise<void> {
  if (isFolder(parent.stat(name))) return;

  await removeEntry(parent, name);
  parent.makeFolder(name);
}

/** Opens a folder, whatever mode the model has given it. */
function enter(parent: Folder, name: string, needed = 0o700): Folder {
  const stat = parent.stat(name);
  if (stat && (stat.mode & needed) !== needed) parent.tryChmod(name, stat.mode | needed);
  return parent.openFolder(name);
}

/** Only a writable folder can be given another parent. */
function move(from: Folder, name: string, to: Folder): void {
  const stat = from.stat(name);
  const isReadOnly = isFolder(stat) && (stat!.mode & 0o200) === 0;

  if (isReadOnly) from.tryChmod(name, stat!.mode | 0o200);
  unlessErrno(["ENOENT"], () => from.move(name, to, name));
  if (isReadOnly) to.tryChmod(name, stat!.mode);
}
