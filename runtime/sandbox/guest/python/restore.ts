import { type Pyodide, replaceOsErrorCall, startFromSnapshot } from "./pyodide.ts";
import { decodeSnapshot, verifySnapshot } from "./snapshot_file.ts";

/** Starts an interpreter from the snapshot's file. */
export async function restore(pyodideFolder: string, snapshotPath: string): Promise<Pyodide> {
  const file = Deno.readFileSync(snapshotPath);
  const pyodide = await startFromSnapshot(pyodideFolder, decodeSnapshot(file), verifySnapshot(file));

  // Pyodide keeps its options for ever, and they refer to this buffer. Detaching the buffer frees it.
  file.buffer.transfer(0);

  replaceOsErrorCall(pyodide, pyodide.pyimport("talaria.error_numbers").activate());
  return pyodide;
}
