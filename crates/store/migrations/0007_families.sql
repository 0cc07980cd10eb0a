-- A child run is one item of its parent's list. An undo is linked to the run that it undoes.
ALTER TABLE runs ADD COLUMN parent TEXT;
ALTER TABLE runs ADD COLUMN item TEXT;
ALTER TABLE runs ADD COLUMN undoes TEXT;
-- For both: the run that the family began with.
ALTER TABLE runs ADD COLUMN origin TEXT;

CREATE INDEX runs_of_parent ON runs (parent, started_at) WHERE parent IS NOT NULL;
CREATE INDEX runs_of_origin ON runs (origin) WHERE origin IS NOT NULL;
