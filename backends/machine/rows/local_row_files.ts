import { join } from "node:path";
import {
  NOT_PLAIN,
  type ReadLimits,
  type RowFiles,
  TOO_LARGE,
  UnreadableWorkspaceError,
  type WorkspaceEntries,
  writeEntries,
} from "../../../runtime/apps/batch/episode/row_files.ts";
import { unlessThrown } from "../../../runtime/lib/errors.ts";
import { isFile, isFolder, isLink, PosixError } from "../files/posix/posix.ts";
import { Folder } from "../files/trees/folder.ts";
import { fileTrees } from "../files/trees/mod.ts";
import { type Isolation, localCheckView, type OpenMachine } from "./local_check_view.ts";

/** The sandbox makes these in every home folder, and a row's reward does not depend on them. */
const CACHES = [".cache", ".cargo"];

export function localRowFiles(workspace: string, isolation: Isolation, openMachine: OpenMachine): RowFiles {
  return {
    read: (limits) => Promise.try(() => readEntries(workspace, limits)),

    async replace(entries) {
      await fileTrees.empty(workspace);
      writeEntries(workspace, entries);
    },

    async hasOutsideFiles() {
      const namesIn = (path: string) => {
        using folder = unlessThrown(() => Folder.ABSOLUTE.openFolder(path));
        return folder?.names() ?? [];
      };
      if (namesIn(isolation.home).some((name) => !CACHES.includes(name))) return true;
      return (await fileTrees.list(isolation.temporaryFolder, 0)).truncated;
    },

    forCheck: (layout) => localCheckView(workspace, layout, openMachine),
  };
}

/** It is synchronous, which for a row's few small files is faster than using the thread pool. */
function readEntries(workspace: string, { maxEntries, maxBytes }: ReadLimits): WorkspaceEntries {
  const entries: WorkspaceEntries = new Map();
  let bytes = 0;

  function visit(parent: Folder, folderName: string, prefix: string): void {
    using folder = parent.openFolder(folderName);

    for (const name of folder.names().sort()) {
      const [path, stat] = [join(prefix, name), folder.stat(name)];
      if (!stat) continue;

      bytes += path.length + (isFile(stat) ? stat.size : 0);
      if (bytes > maxBytes || entries.size === maxEntries) throw new UnreadableWorkspaceError(TOO_LARGE);
      if (!name.isWellFormed()) throw new UnreadableWorkspaceError("has a name that is not UTF-8");

      if (isLink(stat)) entries.set(path, { type: "link", target: folder.readLink(name) });
      else if (isFolder(stat)) {
        entries.set(path, { type: "folder" });
        visit(folder, name, path);
      } else entries.set(path, { type: "file", bytes: folder.readFile(name, stat.size), mode: stat.mode & 0o777 });
    }
  }

  try {
    if (isFolder(Folder.ABSOLUTE.stat(workspace))) visit(Folder.ABSOLUTE, workspace, "");
    return entries;
  } catch (cause) {
    throw cause instanceof PosixError ? new UnreadableWorkspaceError(NOT_PLAIN, { cause }) : cause;
  }
}
