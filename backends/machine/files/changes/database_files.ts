/** How SQLite names and marks its files. */

export const DATABASE_HEADER = "SQLite format 3";

/** All the files of one database. Restoring only some of them, or any while it is open, would damage it. */
export function filesOfDatabase(path: string): string[] {
  const database = path.replace(/-(journal|wal|shm)$/, "");
  return ["", "-journal", "-wal", "-shm"].map((suffix) => database + suffix);
}

/** Returns `undefined` unless the path is named like a journal. */
export function databaseOfJournal(path: string): string | undefined {
  return /^(.+)-(?:journal|wal)$/s.exec(path)?.[1];
}
