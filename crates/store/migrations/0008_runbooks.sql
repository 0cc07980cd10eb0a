-- Why the run is at rest, for lists.
ALTER TABLE runs ADD COLUMN why TEXT;
-- What started its family: a file of `triggers/`, an alert by name, or another run's agent.
ALTER TABLE runs ADD COLUMN trigger_name TEXT;
ALTER TABLE runs ADD COLUMN alert TEXT;
ALTER TABLE runs ADD COLUMN caller TEXT;
-- For a runbook that the service runs: the only nodes that may take it. An empty pool is any.
ALTER TABLE runs ADD COLUMN machine TEXT;
ALTER TABLE runs ADD COLUMN pool TEXT;

CREATE INDEX runs_triggered ON runs (trigger_name, started_at) WHERE trigger_name IS NOT NULL;
CREATE INDEX runs_called ON runs (caller) WHERE caller IS NOT NULL;

ALTER TABLE nodes ADD COLUMN machine TEXT;
-- Each between commas. Empty for a process that takes no runs.
ALTER TABLE nodes ADD COLUMN pools TEXT;

ALTER TABLE triggers ADD COLUMN alert TEXT;

-- The last that was heard of each alert, for each trigger or Runner that it matches.
CREATE TABLE alerts (
    name TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    body TEXT NOT NULL,
    -- It rises with each change, so that no node acts on an older body.
    version BIGINT NOT NULL,
    -- The latest run that it started, and whether that was for its current firing.
    run TEXT,
    is_answered BIGINT NOT NULL,
    -- Whose nodes can start its run. Null once it has resolved.
    pool TEXT,
    -- When a node should act on it, and until when one is doing so.
    due_at BIGINT,
    claimed_until BIGINT,
    changed_at BIGINT NOT NULL,
    PRIMARY KEY (name, fingerprint)
);

CREATE INDEX alerts_due ON alerts (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX alerts_of_run ON alerts (run);

-- Until when a trigger starts no second run for the same alert or values.
CREATE TABLE cooldowns (
    name TEXT NOT NULL,
    subject TEXT NOT NULL,
    began_at BIGINT NOT NULL,
    ends_at BIGINT NOT NULL,
    PRIMARY KEY (name, subject)
);

-- A request for a run that one node has passed to a pool that it is not in, and is waiting on.
CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    pool TEXT NOT NULL,
    body TEXT NOT NULL,
    is_taken BIGINT NOT NULL,
    answer TEXT,
    expires_at BIGINT NOT NULL
);
