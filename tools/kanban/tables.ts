export const BOARD = `
  CREATE TABLE tasks (
    number          INTEGER PRIMARY KEY,
    id              TEXT NOT NULL UNIQUE,
    owner           TEXT NOT NULL,
    board           TEXT NOT NULL,
    status          TEXT NOT NULL,
    assignee        TEXT NOT NULL,
    tenant          TEXT,
    priority        INTEGER NOT NULL,
    idempotency_key TEXT,
    card            TEXT NOT NULL,    -- JSON: the title, the body and all else that no query looks at
    created_at      INTEGER NOT NULL,
    UNIQUE (owner, board, idempotency_key)
  ) STRICT;

  CREATE INDEX tasks_in_turn ON tasks (owner, board, status, priority DESC, number);

  CREATE TABLE task_links (
    parent TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    child  TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    UNIQUE (parent, child)
  ) STRICT;

  CREATE INDEX task_links_by_child ON task_links (child);

  CREATE TABLE task_runs (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    task       TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    profile    TEXT NOT NULL,
    lease_ms   INTEGER,               -- null if the task was completed or blocked without a claim
    started_at INTEGER NOT NULL,
    expires_at INTEGER,
    ended_at   INTEGER,
    outcome    TEXT,                  -- null while the claim is held
    report     TEXT NOT NULL DEFAULT '{}'
  ) STRICT;

  CREATE INDEX task_runs_by_task ON task_runs (task);
  CREATE UNIQUE INDEX one_claim_a_task ON task_runs (task) WHERE outcome IS NULL;
  CREATE INDEX claims_by_expiry ON task_runs (expires_at) WHERE outcome IS NULL;

  -- Comments are events too.
  CREATE TABLE task_events (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    task       TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    kind       TEXT NOT NULL,
    payload    TEXT NOT NULL,
    run_id     INTEGER,
    created_at INTEGER NOT NULL
  ) STRICT;

  CREATE INDEX task_events_by_task ON task_events (task);
`;
