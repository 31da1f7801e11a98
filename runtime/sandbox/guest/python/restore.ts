import { Archive } from "./archive.ts";
import { type Pyodide, replaceOsErrorCall, startFromSnapshot } from "./pyodide.ts";
import { readSnapshot } from "./snapshot_file.ts";

/** Starts an interpreter from the snapshot's file. */
export async function restore(pyodideFolder: string, snapshotPath: string): Promise<Pyodide> {
  using archive = new Archive(snapshotPath, { checkFirst: false });
  const pyodide = await startFromSnapshot(pyodideFolder, readSnapshot(archive));

  replaceOsErrorCall(pyodide, pyodide.pyimport("talaria.error_numbers").activate());
  return pyodide;
}
