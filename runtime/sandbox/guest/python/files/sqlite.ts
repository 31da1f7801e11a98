import type { Pyodide } from "../pyodide.ts";
import type { HostFiles } from "./host_files.ts";
import { Structs } from "./structs.ts";

/** Offsets in `sqlite3_vfs` and in `sqlite3_io_methods`. */
const VFS = { appData: 20, fullPathname: 36, sleep: 60 };
const METHODS = { sync: 20, shmBarrier: 60 };

/** Patches the few places where SQLite's own Unix code, which does the locking and journalling, is not enough. */
export function adaptSqlite({ _module: module }: Pyodide, files: HostFiles): void {
  const structs = new Structs(module.memory);
  const functionAt = (address: number) => module.wasmTable.get(structs.int(address)) as (...args: number[]) => number;
  const replace = (address: number, signature: string, call: (...args: number[]) => unknown) =>
    structs.setInt(address, module.addFunction(call, signature));

  const vfs = module._sqlite3_vfs_find(0);
  const methods = functionAt(structs.int(vfs + VFS.appData))(0, 0);

  // Between locks, these barriers are the only points at which SQLite counts on seeing other programs' shared memory.
  replace(methods + METHODS.shmBarrier, "vi", () => ignoringErrors(() => files.mappings.exchangeWalIndexes()));

  // SQLite uses `fdatasync` on Linux, which saves the disk a write of the file's timestamp. This does the same.
  const sync = functionAt(methods + METHODS.sync);
  replace(methods + METHODS.sync, "iii", (...args) => files.syncingDataOnly(() => sync(...args)));

  // Emscripten would wait for a busy database by reading the clock in a loop, and every reading is recorded.
  const never = new Int32Array(new SharedArrayBuffer(4));
  replace(
    vfs + VFS.sleep,
    "iii",
    (_vfs, microseconds) => (Atomics.wait(never, 0, 0, microseconds / 1000), microseconds),
  );

  // SQLite stats each folder on the path to a database. The file is checked first, because once the policy has allowed
  // it, those folders need no approval.
  const fullPathname = functionAt(vfs + VFS.fullPathname);
  replace(vfs + VFS.fullPathname, "iiiii", (self, name, ...rest) => {
    ignoringErrors(() => {
      const path = files.pathOf(structs.text(name));
      if (path !== undefined) files.client.call("stat", path, true);
    });
    return fullPathname(self, name, ...rest);
  });
}

/** Neither caller can report an error. SQLite meets it at its next operation on the file. */
function ignoringErrors(work: () => void): void {
  try {
    work();
  } catch (error) {
    if (!Object.hasOwn(Object(error), "errno")) throw error;
  }
}
