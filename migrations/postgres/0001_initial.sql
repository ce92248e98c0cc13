CREATE TABLE collections (
    slot           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid           text COLLATE "C" NOT NULL UNIQUE,
    name           text COLLATE "C" UNIQUE,
    state          text NOT NULL CHECK (state IN ('staged', 'named', 'dropped')),
    version        bigint NOT NULL,
    token          bigint NOT NULL,
    touched        bigint NOT NULL, -- Unix seconds
    had_thumbnails bigint NOT NULL,
    settings       text NOT NULL
) WITH (fillfactor = 50); -- every commit rewrites a row

CREATE TABLE items (
    collection     bigint NOT NULL,
    version        bigint NOT NULL, -- of the commit that last wrote the item
    ordinal        bigint NOT NULL, -- within that commit
    thumbnail_size bigint NOT NULL, -- -1 when there is none
    id             text COLLATE "C" NOT NULL,
    metadata       text NOT NULL,
    words          bytea NOT NULL,
    PRIMARY KEY (collection, id)
) WITH (toast_tuple_target = 8160);

-- The condition always holds. Only queries that repeat it can use this index, so stale statistics cannot turn a
-- look-up by id into a scan of the collection.
CREATE INDEX items_by_version ON items (collection, version, ordinal) WHERE ordinal >= 0;

CREATE TABLE thumbnails (
    collection bigint NOT NULL,
    id         text COLLATE "C" NOT NULL,
    bytes      bytea NOT NULL,
    PRIMARY KEY (collection, id)
) WITH (toast_tuple_target = 8160);

-- Floats and JPEG do not compress, and trying is slow.
ALTER TABLE items ALTER words SET STORAGE EXTERNAL, ALTER metadata SET STORAGE EXTERNAL;
ALTER TABLE thumbnails ALTER bytes SET STORAGE EXTERNAL;

CREATE TABLE removals (
    collection bigint NOT NULL,
    version    bigint NOT NULL,
    ordinal    bigint NOT NULL,
    id         text COLLATE "C" NOT NULL,
    PRIMARY KEY (collection, version, ordinal)
);

-- Former heads from which a reader can still catch up.
CREATE TABLE positions (
    collection bigint NOT NULL,
    version    bigint NOT NULL,
    token      bigint NOT NULL,
    superseded bigint NOT NULL, -- Unix seconds
    PRIMARY KEY (collection, version)
);
