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

/**
 * A run's size is worked out when its host lets go of it, so that writing an entry costs nothing more. The 256 and the
 * 48 stand for the other columns of a row, and its part of the indexes.
 */
export const RUN_SIZES = `
  ALTER TABLE runs ADD COLUMN size           INTEGER NOT NULL DEFAULT 0; -- in bytes, with its folder
  ALTER TABLE runs ADD COLUMN folder_size    INTEGER NOT NULL DEFAULT 0; -- 0 only if it has no folder
  ALTER TABLE runs ADD COLUMN needs_rollback INTEGER NOT NULL DEFAULT 0; -- while 1, the run is never removed
  ALTER TABLE runs ADD COLUMN unrepeatable   TEXT;                       -- why it can be neither resumed nor replayed

  CREATE INDEX runs_needing_rollback ON runs (number) WHERE needs_rollback = 1;

  CREATE TABLE journal (
    id         INTEGER PRIMARY KEY,   -- 1, of its only row; an update that names it is faster
    size       INTEGER NOT NULL,      -- of all runs
    last_ended INTEGER NOT NULL,      -- the number of the script that ended last
    swept_at   INTEGER NOT NULL       -- when folders without a run were last looked for
  ) STRICT;

  INSERT INTO journal VALUES (1, 0, 0, 0);

  CREATE TRIGGER measure_run AFTER UPDATE OF host, folder_size ON runs WHEN new.host IS NULL BEGIN
    UPDATE runs SET size = folder_size + 256 + octet_length(progress) +
      (SELECT coalesce(sum(48 + octet_length(data)), 0) FROM entries WHERE run = new.number)
    WHERE number = new.number;

    UPDATE journal SET size = size - old.size + (SELECT size FROM runs WHERE number = new.number) WHERE id = 1;
  END;

  CREATE TRIGGER uncount_run AFTER DELETE ON runs BEGIN
    UPDATE journal SET size = size - old.size WHERE id = 1;
  END;

  -- Has the trigger measure the runs that there are.
  UPDATE runs SET folder_size = 0;

  -- A file operation that was cancelled before the script heard of it has left nothing to replay.
  WITH facts AS MATERIALIZED (
    SELECT run, call, kind FROM entries
    WHERE CASE kind
      WHEN 'call' THEN substr(data, 1, 23) = '{"tool":"file.operate",'
      ELSE kind IN ('effect', 'result', 'failure', 'delivery')
    END
  )
  UPDATE runs SET unrepeatable =
    'An earlier version of Talaria recorded this run''s file operations, and they can no longer be replayed. ' ||
    'Nothing was repeated. Start a new run.'
  WHERE number IN (
    SELECT run FROM facts GROUP BY run, call
    HAVING max(kind = 'call')
    AND (max(kind IN ('effect', 'result')) OR (max(kind = 'failure') AND max(kind = 'delivery')))
  );
`;

/** The labels of runs, and the workspaces that clients of the HTTP API create. */
export const WORKSPACES_AND_METADATA = `
  ALTER TABLE runs ADD COLUMN metadata  TEXT; -- a JSON object of strings
  ALTER TABLE runs ADD COLUMN workspace TEXT; -- the id of its workspace, which may be gone

  CREATE INDEX runs_by_workspace ON runs (workspace, status) WHERE workspace IS NOT NULL;

  CREATE TABLE run_metadata (
    key   TEXT NOT NULL,
    value TEXT NOT NULL,
    run   INTEGER NOT NULL,
    PRIMARY KEY (key, value, run)
  ) STRICT, WITHOUT ROWID;

  CREATE TRIGGER index_metadata AFTER INSERT ON runs WHEN new.metadata IS NOT NULL BEGIN
    INSERT INTO run_metadata SELECT key, value, new.number FROM json_each(new.metadata);
  END;

  CREATE TRIGGER unindex_metadata AFTER DELETE ON runs WHEN json_valid(old.metadata) BEGIN
    DELETE FROM run_metadata
    WHERE (key, value, run) IN (SELECT key, value, old.number FROM json_each(old.metadata));
  END;

  CREATE TABLE workspaces (
    id          TEXT PRIMARY KEY,
    owner       TEXT NOT NULL,
    ttl_ms      INTEGER NOT NULL,
    expires_at  INTEGER NOT NULL,
    size        INTEGER NOT NULL DEFAULT 0, -- in bytes
    is_measured INTEGER NOT NULL DEFAULT 1, -- 0 if its size may be out of date
    version     INTEGER NOT NULL DEFAULT 0  -- counts its changes, so that one during a measurement is noticed
  ) STRICT;

  CREATE INDEX workspaces_by_owner ON workspaces (owner, is_measured, size);
  CREATE INDEX workspaces_by_expiry ON workspaces (expires_at);

  -- Whichever process lets go of a run, or finds its host dead, renews the run's workspace.
  CREATE TRIGGER renew_workspace AFTER UPDATE OF status, host ON runs
  WHEN new.workspace IS NOT NULL AND new.host IS NULL BEGIN
    UPDATE workspaces
    SET expires_at = CAST(unixepoch('subsec') * 1000 AS INTEGER) + ttl_ms, is_measured = 0, version = version + 1
    WHERE id = new.workspace;
  END;
`;

/** One table for every call whose answer comes from outside. */
export const WAITS = `
  CREATE TABLE waits (
    id         TEXT NOT NULL UNIQUE,
    kind       TEXT NOT NULL,         -- 'prompt' or 'tool_call'
    run        INTEGER REFERENCES runs ON DELETE CASCADE,
    call       INTEGER,
    request    TEXT NOT NULL,
    answer     TEXT,                  -- null while the wait is open
    key        TEXT,                  -- this and the rest are for a call that is not part of a run
    owner      TEXT,
    expires_at INTEGER
  ) STRICT;

  CREATE INDEX waits_by_run ON waits (run, call);
  CREATE INDEX open_prompts ON waits (run) WHERE kind = 'prompt' AND answer IS NULL;
  CREATE UNIQUE INDEX waits_by_key ON waits (key) WHERE key IS NOT NULL;

  INSERT INTO waits (id, kind, run, call, request, answer)
  SELECT id, 'prompt', run, call, question, decision FROM approvals ORDER BY rowid;

  INSERT INTO waits (id, kind, request, answer, key, owner, expires_at)
  SELECT id, 'prompt', question, answer, key, owner, expires_at FROM held_calls ORDER BY rowid;

  DROP TABLE approvals;
  DROP TABLE held_calls;

  -- Other processes reach a run's host through these. Both return to 0 when the run is claimed.
  ALTER TABLE runs ADD COLUMN answers   INTEGER NOT NULL DEFAULT 0; -- how many times they have stored answers
  ALTER TABLE runs ADD COLUMN releasing INTEGER NOT NULL DEFAULT 0; -- 1 if they ask it to let go, 2 once it is doing so
`;

/** The client that attached to the run last. Until one has, any client is given the run's tool calls. */
export const ATTACHED_CLIENTS = "ALTER TABLE runs ADD COLUMN client_id TEXT;";
