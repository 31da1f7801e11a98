import { ToolError } from "../../../../runtime/lib/errors.ts";
import { type FileState, type FileTrees, PathConflictError } from "../../../../runtime/tool/file_trees.ts";
import { isFile, isFolder, PosixError } from "../posix/posix.ts";
import { Folder, type ReadableFile, unlessErrno } from "./folder.ts";
import { list, measure, modifiedAt, removeEntry } from "./walk.ts";

const CHUNK_BYTES = 256 * 1024;

const NOT_A_FILE = "is a folder, a symbolic link or a special file, and not a regular file";
const NOT_BELOW_FOLDERS = "has a part that is a file or a symbolic link, and not a folder. Links are never followed";

const CONFLICTS: Record<string, string> = {
  ENXIO: NOT_A_FILE,
  EISDIR: "is a folder. Delete it first",
  ELOOP: NOT_BELOW_FOLDERS,
  ENOTDIR: NOT_BELOW_FOLDERS,
  EACCES: "is closed by its mode, or by that of a folder above it. Change that with chmod in a run",
  EPERM: "cannot be changed",
  ENOTEMPTY: "is a folder that a run keeps writing to. Try again when the run has ended",
};

export const fileTrees: FileTrees = {
  list,
  measure,

  open(root, names) {
    try {
      using folder = openParent(root, names);
      const file = folder.openFile(names.at(-1)!);
      return { ...stateOf(file.stat), stream: (start, end) => streamOf(file, start, end), close: file.close };
    } catch (error) {
      throw explained(error, names);
    }
  },

  fileToReplace(root, names) {
    try {
      using folder = unlessErrno(["ENOENT"], () => openParent(root, names));
      const stat = folder?.stat(names.at(-1)!);
      if (isFolder(stat)) throw new PosixError("EISDIR");
      return isFile(stat) ? stateOf(stat!) : undefined;
    } catch (error) {
      throw explained(error, names);
    }
  },

  moveIn(source, root, names) {
    try {
      using folder = openParent(root, names, { create: true });
      const old = folder.stat(names.at(-1)!);
      if (isFile(old)) Deno.chmodSync(source, old!.mode & 0o777);
      Folder.ABSOLUTE.move(source, folder, names.at(-1)!);
    } catch (error) {
      throw explained(error, names);
    }
  },

  async remove(root, names) {
    try {
      using folder = openParent(root, names);
      if (!folder.stat(names.at(-1)!)) throw new PosixError("ENOENT");
      await removeEntry(folder, names.at(-1)!);
    } catch (error) {
      throw explained(error, names);
    }
  },

  async empty(root) {
    using folder = unlessErrno(["ENOENT"], () => Folder.ABSOLUTE.openFolder(root));

    for (const name of folder?.names() ?? []) {
      await removeEntry(folder!, name).catch((error) => Promise.reject(explained(error, [name])));
    }
  },
};

function openParent(root: string, names: readonly string[], { create = false } = {}): Folder {
  let folder = Folder.ABSOLUTE.openFolder(root);

  for (const name of names.slice(0, -1)) {
    using parent = folder;
    if (create) unlessErrno(["EEXIST"], () => parent.makeFolder(name));
    folder = parent.openFolder(name);
  }
  return folder;
}

function stateOf(stat: ReadableFile["stat"]): FileState {
  const version = [stat.ino, stat.size, stat.mtime].map((number) => BigInt(number).toString(36)).join("-");
  return { size: stat.size, modifiedAt: modifiedAt(stat), version };
}

/** Gives all of these bytes, or fails. */
function streamOf({ read, close }: ReadableFile, start: number, end: number): ReadableStream<Uint8Array> {
  let position = start;
  let reading: Promise<number> | undefined;
  let isOpen = true;

  async function closeOnce(): Promise<void> {
    if (!isOpen) return;
    isOpen = false;
    await reading;
    close();
  }

  return new ReadableStream({
    async pull(controller) {
      if (position < end) {
        const bytes = new Uint8Array(Math.min(CHUNK_BYTES, end - position));
        const count = await (reading = read(bytes, position));
        if (!isOpen) return;

        if (count <= 0) {
          await closeOnce();
          throw new Error("The file was cut short, or could not be read.");
        }
        position += count;
        controller.enqueue(bytes.subarray(0, count));
      }
      if (position < end) return;

      controller.close();
      await closeOnce();
    },
    cancel: closeOnce,
  });
}

function explained(error: unknown, names: readonly string[]): unknown {
  if (!(error instanceof PosixError)) return error;

  const path = JSON.stringify(names.join("/").toWellFormed());
  if (error.code === "ENOENT") {
    return new ToolError("not_found", `The workspace has no ${path}. List its files to see their paths.`);
  }
  return error.code in CONFLICTS ? new PathConflictError("failed", `${path} ${CONFLICTS[error.code]}.`) : error;
}
