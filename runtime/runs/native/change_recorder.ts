import { isWithin } from "../../lib/paths.ts";
import { addOwnedTempPaths } from "../../policy/temporary_paths.ts";
import type { RunRequest } from "../recording.ts";
import type { Run } from "../run.ts";
import type { NativeRun } from "./native_engine.ts";

/** SQLite then writes a database without opening a journal, which is what otherwise tells a write from a read. */
const WITHOUT_JOURNAL = /journal_mode\W+(off|memory)/i;

/** Passes the changes that a native script announces to the run's record of files. */
export function changeRecorder({ files, live }: Run, { script, temporary_folder }: RunRequest): NativeRun["onChange"] {
  const { scope, scope: { machine } } = live!;
  const isTemporary = (path = "") => typeof temporary_folder === "string" && isWithin(path, temporary_folder);
  const skipsJournals = WITHOUT_JOURNAL.test(script.code);

  return async (change) => {
    if (change.action === "command") return await files.beforeCommand();
    const { action, path } = change;

    // What the run writes in its own temporary folder is not recorded, so a file is saved before it is moved there.
    if (action !== "rename" && isTemporary(path)) {
      return addOwnedTempPaths(scope, [machine.remote ? `${machine.backend}:${temporary_folder}` : temporary_folder!]);
    }
    if (action === "rename" && isTemporary(change.to) && !isTemporary(path)) {
      await files.attempt.recordNative({ action, path });
    }
    await files.attempt.recordNative(action === "update" && skipsJournals ? { action: "write", path } : change);
  };
}
