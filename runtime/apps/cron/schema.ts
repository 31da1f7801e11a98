export const JOBS = `
  CREATE TABLE jobs (
    number     INTEGER PRIMARY KEY AUTOINCREMENT,
    id         TEXT NOT NULL UNIQUE,
    owner      TEXT NOT NULL,
    wake_at    INTEGER,               -- when it may next fire; null while it fires, is paused or is over
    planned_at INTEGER,               -- what the clock said when that was worked out, if the job repeats
    host       TEXT,                  -- the process that is firing it, if one is
    job        TEXT NOT NULL          -- all of it, as JSON; the columns above are for finding it
  ) STRICT;

  CREATE INDEX jobs_by_owner ON jobs (owner);

  CREATE TABLE schedulers (host TEXT PRIMARY KEY) STRICT;
`;
