export const RUNS = `
  CREATE TABLE runs (
    number          INTEGER PRIMARY KEY AUTOINCREMENT,
    id              TEXT NOT NULL UNIQUE,
    kind            TEXT NOT NULL,    -- 'script', or 'call' for a direct call
    owner           TEXT NOT NULL,
    title           TEXT NOT NULL,
    language        TEXT,
    status          TEXT NOT NULL,
    host            TEXT,             -- the process at work on it, if one is
    cancel_asked    INTEGER NOT NULL DEFAULT 0,
    created_at      INTEGER NOT NULL,
    updated_at      INTEGER NOT NULL,
    tool_calls      INTEGER NOT NULL DEFAULT 0,
    seconds         REAL NOT NULL DEFAULT 0,
    idempotency_key TEXT,
    request_hash    TEXT,
    progress        TEXT NOT NULL DEFAULT '{}'
  ) STRICT;

  CREATE INDEX runs_by_owner ON runs (owner, number) WHERE kind = 'script';
  CREATE INDEX runs_by_status ON runs (status, number);
  CREATE INDEX runs_by_host ON runs (host) WHERE host IS NOT NULL;
  CREATE UNIQUE INDEX runs_by_key ON runs (owner, idempotency_key) WHERE idempotency_key IS NOT NULL;

  CREATE TABLE entries (
    run      INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    kind     TEXT NOT NULL,
    call     INTEGER NOT NULL,
    data     TEXT NOT NULL,
    PRIMARY KEY (run, position)
  ) STRICT;

  CREATE TABLE approvals (
    id       TEXT PRIMARY KEY,
    run      INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    call     INTEGER NOT NULL,
    decision TEXT,                    -- null while the question is open
    question TEXT NOT NULL
  ) STRICT;

  CREATE INDEX approvals_by_run ON approvals (run, call);
  CREATE INDEX open_approvals ON approvals (run) WHERE decision IS NULL;

  CREATE TABLE sessions (
    key       TEXT PRIMARY KEY,
    opened_at INTEGER NOT NULL,
    fate      TEXT NOT NULL           -- why its variables are gone, if they are
  ) STRICT;

  CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
`;
