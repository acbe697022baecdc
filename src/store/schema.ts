/** The store's format. It is users' data, so a released one changes only through a migration. Times are microseconds. */

export const STORE_FORMAT = 1;

export const TABLES = `
CREATE TABLE session (
  key INTEGER PRIMARY KEY,
  agent TEXT NOT NULL,
  session_id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  UNIQUE (session_id, agent, tenant)
);

-- Somewhere that scopes go, named by a hash, since a URL may hold a key.
CREATE TABLE destination (
  key INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE
);

-- The version of a session's files that a destination has all of.
CREATE TABLE bookmark (
  destination INTEGER NOT NULL,
  session INTEGER NOT NULL,
  stamp TEXT NOT NULL,
  PRIMARY KEY (destination, session)
) WITHOUT ROWID;

CREATE TABLE delivery (
  destination INTEGER NOT NULL,
  session INTEGER NOT NULL,
  span_id BLOB NOT NULL,
  PRIMARY KEY (destination, session, span_id)
) WITHOUT ROWID;
`;
