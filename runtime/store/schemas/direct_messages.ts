export const DIRECT_MESSAGES = `
  CREATE TABLE pairings (
    account   TEXT PRIMARY KEY,
    name      TEXT NOT NULL,
    approves  INTEGER NOT NULL,
    paired_at TEXT NOT NULL
  ) STRICT;

  CREATE TABLE pairing_codes (hash TEXT PRIMARY KEY, approves INTEGER NOT NULL, expires_at INTEGER NOT NULL) STRICT;
`;
