-- No row is rewritten. The new name of `settings` fails every read and write of a replica that knows only
-- version 1, so that it stops being ready rather than misread an item or overwrite what it does not know.
ALTER TABLE collections RENAME settings TO definition;
ALTER TABLE collections ADD counts text NOT NULL DEFAULT ''; -- empty until a commit has counted

ALTER TABLE items
    ADD layout     bytea NOT NULL DEFAULT '', -- which descriptors `words` holds; empty for the first alone
    ADD provenance text NOT NULL DEFAULT '';

ALTER TABLE thumbnails ADD detail bytea NOT NULL DEFAULT '';
ALTER TABLE thumbnails ALTER detail SET STORAGE EXTERNAL;
