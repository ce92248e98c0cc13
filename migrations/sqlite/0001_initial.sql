CREATE TABLE collections (
    slot           INTEGER PRIMARY KEY AUTOINCREMENT,
    uuid           TEXT NOT NULL UNIQUE,
    name           TEXT UNIQUE,
    state          TEXT NOT NULL CHECK (state IN ('staged', 'named', 'dropped')),
    version        INTEGER NOT NULL,
    token          INTEGER NOT NULL,
    touched        INTEGER NOT NULL, -- Unix seconds
    had_thumbnails INTEGER NOT NULL,
    settings       TEXT NOT NULL
) STRICT;

CREATE TABLE items (
    collection     INTEGER NOT NULL,
    version        INTEGER NOT NULL, -- of the commit that last wrote the item
    ordinal        INTEGER NOT NULL, -- within that commit
    thumbnail_size INTEGER NOT NULL, -- -1 when there is none
    id             TEXT NOT NULL,
    metadata       TEXT NOT NULL,
    words          BLOB NOT NULL,
    UNIQUE (collection, id)
) STRICT;

-- The condition always holds. Only queries that repeat it can use this index.
CREATE INDEX items_by_version ON items (collection, version, ordinal) WHERE ordinal >= 0;

CREATE TABLE thumbnails (
    collection INTEGER NOT NULL,
    id         TEXT NOT NULL,
    bytes      BLOB NOT NULL,
    UNIQUE (collection, id)
) STRICT;

CREATE TABLE removals (
    collection INTEGER NOT NULL,
    version    INTEGER NOT NULL,
    ordinal    INTEGER NOT NULL,
    id         TEXT NOT NULL,
    UNIQUE (collection, version, ordinal)
) STRICT;

-- Former heads from which a reader can still catch up.
CREATE TABLE positions (
    collection INTEGER NOT NULL,
    version    INTEGER NOT NULL,
    token      INTEGER NOT NULL,
    superseded INTEGER NOT NULL, -- Unix seconds
    UNIQUE (collection, version)
) STRICT;
