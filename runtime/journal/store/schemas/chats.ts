export const CHATS = `
  CREATE TABLE chats (
    number     INTEGER PRIMARY KEY AUTOINCREMENT,
    id         TEXT NOT NULL UNIQUE,
    owner      TEXT NOT NULL,
    source     TEXT NOT NULL,         -- where it took place, such as 'cli'
    model      TEXT NOT NULL,
    title      TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    workspace  TEXT NOT NULL,
    state      TEXT NOT NULL          -- that of its scope
  ) STRICT;

  CREATE INDEX chats_by_owner ON chats (owner, updated_at);

  CREATE TABLE messages (
    number   INTEGER PRIMARY KEY,
    chat     INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
    position INTEGER NOT NULL,
    role     TEXT NOT NULL,
    text     TEXT NOT NULL,           -- what a search looks at
    data     TEXT NOT NULL,
    UNIQUE (chat, position)
  ) STRICT;

  -- Trigrams need no spaces between words, so they serve Chinese as well as English.
  CREATE VIRTUAL TABLE message_index USING fts5 (
    text, content = messages, content_rowid = number, tokenize = 'trigram'
  );

  CREATE TRIGGER index_message AFTER INSERT ON messages BEGIN
    INSERT INTO message_index (rowid, text) VALUES (new.number, new.text);
  END;

  CREATE TRIGGER unindex_message AFTER DELETE ON messages BEGIN
    INSERT INTO message_index (message_index, rowid, text) VALUES ('delete', old.number, old.text);
  END;
`;
