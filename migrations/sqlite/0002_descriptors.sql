-- No row is rewritten.
ALTER TABLE collections RENAME settings TO definition;
ALTER TABLE collections ADD counts TEXT NOT NULL DEFAULT ''; -- empty until a commit has counted

ALTER TABLE items ADD layout BLOB NOT NULL DEFAULT x''; -- which descriptors `words` holds; empty for the first alone
ALTER TABLE items ADD provenance TEXT NOT NULL DEFAULT '';

ALTER TABLE thumbnails ADD detail BLOB NOT NULL DEFAULT x'';
