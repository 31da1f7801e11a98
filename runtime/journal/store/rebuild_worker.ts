/** Rewrites a store so that it can shrink. That takes seconds for a large one, so it has a thread of its own. */

import { DatabaseSync } from "node:sqlite";

const port = self as unknown as Worker;

port.onmessage = ({ data: path }: MessageEvent<string>) => port.postMessage(rebuild(path));

function rebuild(path: string): boolean {
  try {
    using store = new DatabaseSync(path);
    store.exec("PRAGMA busy_timeout = 1000; PRAGMA auto_vacuum = INCREMENTAL; VACUUM");
    store.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    return true;
  } catch {
    return false;
  }
}
