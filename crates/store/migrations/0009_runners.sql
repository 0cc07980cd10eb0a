-- What a Runner's run has spent on its model, in billionths, and who that is counted for.
ALTER TABLE runs ADD COLUMN cost BIGINT;
ALTER TABLE runs ADD COLUMN owner TEXT;

-- The content of the files that a run keeps, and of its memory. Its journal has their names.
CREATE TABLE files (
    run TEXT NOT NULL,
    hash TEXT NOT NULL,
    content BYTEA NOT NULL,
    PRIMARY KEY (run, hash)
);
