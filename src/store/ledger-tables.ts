/** What each destination has been given. It is part of the store's format. */
export const LEDGER_TABLES = `
-- Somewhere that scopes go, named by a hash, since a URL may hold a key.
-- The run is the import that recorded something last.
CREATE TABLE destination (
  key INTEGER PRIMARY KEY,
  run TEXT
);

-- The stamp names the version of a session's files that a destination has all of, and is empty while it lacks some.
CREATE TABLE bookmark (
  destination INTEGER NOT NULL,
  session INTEGER NOT NULL,
  stamp TEXT NOT NULL,
  PRIMARY KEY (destination, session)
) WITHOUT ROWID;

-- Hashes of the rows that count in this session, and so in no copy of it.
CREATE TABLE claim (
  destination INTEGER NOT NULL,
  session INTEGER NOT NULL,
  hashes BLOB NOT NULL,
  PRIMARY KEY (destination, session)
);

-- A call to which some source gives no id is also known by its likeness and its times.
CREATE TABLE delivery (
  destination INTEGER NOT NULL,
  session INTEGER NOT NULL,
  span_id BLOB NOT NULL,
  parent_id BLOB,
  likeness INTEGER,
  started INTEGER,
  ended INTEGER,
  PRIMARY KEY (destination, session, span_id)
) WITHOUT ROWID;

-- Sessions and runs that a gateway has open or has heard a hook of, and will send itself.
CREATE TABLE hold (
  destination INTEGER NOT NULL,
  session INTEGER NOT NULL,
  span_id BLOB NOT NULL,
  role TEXT NOT NULL,
  started INTEGER NOT NULL,
  PRIMARY KEY (destination, session, span_id)
) WITHOUT ROWID;

-- Spans that were lost while later ones arrived, such as their parents. The place is JSON, and names those.
CREATE TABLE vacancy (
  destination INTEGER NOT NULL,
  session INTEGER NOT NULL,
  span_id BLOB NOT NULL,
  place TEXT NOT NULL,
  PRIMARY KEY (destination, session, span_id)
) WITHOUT ROWID;

-- Stretches of a session that were sent under ids that were not recorded.
CREATE TABLE cover (
  destination INTEGER NOT NULL,
  session INTEGER NOT NULL,
  started INTEGER NOT NULL,
  ended INTEGER NOT NULL,
  PRIMARY KEY (destination, session, started)
) WITHOUT ROWID;
`;
