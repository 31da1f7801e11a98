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

/**
 * Queues an event of the run with that number. The waits of one pause, and its change of status, are one event: none is
 * added while the run's latest is of the same type and has yet to be sent.
 */
function queueEvent(run: string, status: string): string {
  const type = `'run.' || iif(${status} LIKE 'awaiting%', ${status}, 'ended')`;

  return `
    INSERT INTO deliveries (owner, run_id, url, type, run_status, metadata)
    SELECT owner, id, webhook_url, ${type}, ${status}, metadata FROM runs
    WHERE number = ${run} AND webhook_url IS NOT NULL AND ${type} IS NOT (
      SELECT iif(status = 'pending' AND attempts = 0, type, NULL) FROM deliveries
      WHERE run_id = runs.id ORDER BY number DESC LIMIT 1
    );`;
}

/** A run can get an answer and wait again within one transaction, which leaves its status as it was. */
export const WEBHOOKS_OF_WAITS = `
  CREATE INDEX deliveries_by_run ON deliveries (run_id, number);

  DROP TRIGGER report_status;

  CREATE TRIGGER report_status AFTER UPDATE OF status ON runs
  WHEN new.webhook_url IS NOT NULL AND new.status != old.status AND new.status NOT IN ('queued', 'running') BEGIN
    ${queueEvent("new.number", "new.status")}
  END;

  CREATE TRIGGER report_wait AFTER INSERT ON waits
  WHEN (SELECT webhook_url FROM runs WHERE number = new.run) IS NOT NULL BEGIN
    ${queueEvent("new.run", "iif(new.kind = 'prompt', 'awaiting_approval', 'awaiting_tool_results')")}
  END;
`;

/** A resumed run can end again before its earlier end is sent. Only changes to the same status are one event. */
export const WEBHOOKS_OF_RESUMES = `
  DROP TRIGGER report_status;

  CREATE TRIGGER report_status AFTER UPDATE OF status ON runs
  WHEN new.webhook_url IS NOT NULL AND new.status != old.status AND new.status NOT IN ('queued', 'running') BEGIN
    INSERT INTO deliveries (owner, run_id, url, type, run_status, metadata)
    SELECT new.owner, new.id, new.webhook_url, 'run.' || iif(new.status LIKE 'awaiting%', new.status, 'ended'),
      new.status, new.metadata
    WHERE new.status IS NOT (
      SELECT iif(status = 'pending' AND attempts = 0, run_status, NULL) FROM deliveries
      WHERE run_id = new.id ORDER BY number DESC LIMIT 1
    );
  END;
`;
