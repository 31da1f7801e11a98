/** Step n takes a store from schema version n to n + 1. A step that has been released never changes. */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE runs (
    number     INTEGER PRIMARY KEY AUTOINCREMENT,
    id         TEXT NOT NULL UNIQUE,
    kind       TEXT NOT NULL,
    status     TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    request    TEXT NOT NULL,
    result     TEXT
  ) STRICT;

  CREATE TABLE entries (
    run      INTEGER NOT NULL,
    position INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    kind     TEXT NOT NULL,
    call     INTEGER NOT NULL,
    data     TEXT NOT NULL,
    PRIMARY KEY (run, position)
  ) STRICT;
  `,
];
