-- One dialect for SQLite and PostgreSQL. Times are milliseconds since 1970, by the database's clock.
-- A released migration never changes: its checksum is stored.

CREATE TABLE repos (
    installation BIGINT NOT NULL,
    repo BIGINT NOT NULL,
    added_at BIGINT NOT NULL,
    PRIMARY KEY (installation, repo)
);

CREATE TABLE jobs (
    key TEXT PRIMARY KEY,
    installation BIGINT NOT NULL,
    repo BIGINT NOT NULL,
    queue TEXT NOT NULL,
    payload TEXT NOT NULL,
    delivery TEXT NOT NULL,
    version TEXT NOT NULL,
    background BIGINT NOT NULL,
    -- Counts requests. A job is done only if none came while it ran.
    generation BIGINT NOT NULL,
    -- The latest generation that stops earlier work, and the latest that asks for a fresh result.
    superseding BIGINT NOT NULL,
    forced BIGINT NOT NULL,
    tries BIGINT NOT NULL,
    not_before BIGINT NOT NULL,
    lease TEXT NOT NULL,
    lease_until BIGINT NOT NULL,
    holds TEXT UNIQUE
);
CREATE INDEX jobs_due ON jobs (queue, not_before);

-- When each repository was last served from each queue.
CREATE TABLE turns (
    queue TEXT NOT NULL,
    installation BIGINT NOT NULL,
    repo BIGINT NOT NULL,
    turn BIGINT NOT NULL,
    PRIMARY KEY (queue, installation, repo)
);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    installation BIGINT NOT NULL,
    repo BIGINT NOT NULL,
    subject TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    report TEXT NOT NULL
);
CREATE INDEX runs_of_repo ON runs (installation, repo, created_at);

CREATE TABLE records (
    installation BIGINT NOT NULL,
    repo BIGINT NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    -- The size of a record that may be pruned to make room, else 0.
    bulk BIGINT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (installation, repo, kind, key)
);
