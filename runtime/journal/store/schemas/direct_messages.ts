export const DIRECT_MESSAGES = `
  CREATE TABLE pairings (
    account   TEXT PRIMARY KEY,
    name      TEXT NOT NULL,
    approves  INTEGER NOT NULL,
    paired_at TEXT NOT NULL
  ) STRICT;

  CREATE TABLE pairing_codes (hash TEXT PRIMARY KEY, approves INTEGER NOT NULL, expires_at INTEGER NOT NULL) STRICT;

  CREATE TABLE conversations (account TEXT PRIMARY KEY, chat TEXT NOT NULL) STRICT;

  CREATE TABLE inbox (
    number   INTEGER PRIMARY KEY AUTOINCREMENT,
    account  TEXT NOT NULL,
    text     TEXT NOT NULL,
    chat     TEXT,                    -- with position, where the message goes, once its turn has begun
    position INTEGER
  ) STRICT;

  CREATE TABLE held_calls (
    key        TEXT PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    owner      TEXT NOT NULL,
    question   TEXT NOT NULL,
    answer     TEXT,                  -- null while the question is open
    expires_at INTEGER
  ) STRICT;

  -- The messages with buttons that have been sent.
  CREATE TABLE notices (
    request TEXT NOT NULL,
    account TEXT NOT NULL,
    message TEXT NOT NULL,
    text    TEXT NOT NULL,
    outcome TEXT,
    PRIMARY KEY (request, account)
  ) STRICT;
`;
