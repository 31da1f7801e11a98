/**
 * A trigger queues each event, so that it is saved in the same transaction as the change that it reports, whichever
 * process makes that change. A delivery outlives its run, which the limit on the journal's size may remove at any time.
 */
export const WEBHOOKS = `
  ALTER TABLE runs ADD COLUMN webhook_url TEXT;

  CREATE TABLE deliveries (
    number          INTEGER PRIMARY KEY AUTOINCREMENT,
    id              TEXT NOT NULL UNIQUE DEFAULT ('msg_' || lower(hex(randomblob(16)))),
    owner           TEXT NOT NULL,
    run_id          TEXT NOT NULL,
    url             TEXT NOT NULL,
    type            TEXT NOT NULL,
    run_status      TEXT NOT NULL,
    metadata        TEXT,
    created_at      INTEGER NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS INTEGER)),
    status          TEXT NOT NULL DEFAULT 'pending',
    attempts        INTEGER NOT NULL DEFAULT 0,
    -- When the next attempt may start or, once it is no longer pending, when the last one ended.
    due_at          INTEGER NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS INTEGER)),
    attempted_at    INTEGER,
    response_status INTEGER,
    error           TEXT
  ) STRICT;

  CREATE INDEX deliveries_by_owner ON deliveries (owner, number);
  CREATE INDEX due_deliveries ON deliveries (due_at) WHERE status = 'pending';

  CREATE TRIGGER report_status AFTER UPDATE OF status ON runs
  WHEN new.webhook_url IS NOT NULL AND new.status != old.status AND new.status NOT IN ('queued', 'running') BEGIN
    INSERT INTO deliveries (owner, run_id, url, type, run_status) VALUES (
      new.owner, new.id, new.webhook_url, 'run.' || iif(new.status LIKE 'awaiting%', new.status, 'ended'), new.status
    );
  END;
`;
