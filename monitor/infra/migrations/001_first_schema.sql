-- `serve` uses every table; a Kafka worker uses those of its role. Times are seconds since 1970.

CREATE TABLE meta (identity TEXT NOT NULL, sequence_floor INTEGER NOT NULL);
INSERT INTO meta VALUES (lower(hex(randomblob(6))), 0);

-- The embedded runtime
CREATE TABLE articles (article_id TEXT PRIMARY KEY, release_at REAL, touched_at REAL, state BLOB NOT NULL);
CREATE INDEX articles_by_time ON articles (release_at, touched_at);
CREATE TABLE jobs (article_id TEXT PRIMARY KEY, job BLOB NOT NULL);
CREATE TABLE dead_letters (created_at REAL NOT NULL, letter BLOB NOT NULL);

-- The desk
CREATE TABLE proposals (
    proposal_id TEXT PRIMARY KEY,
    article_id TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    status TEXT NOT NULL,
    score REAL,
    opened_at REAL,
    closed_at REAL,
    closed_by TEXT,
    proposal BLOB NOT NULL
);
CREATE INDEX proposals_by_article ON proposals (article_id, sequence);
CREATE INDEX proposals_by_status ON proposals (status, score DESC, opened_at);
CREATE INDEX proposals_by_time ON proposals (opened_at);
CREATE TABLE bodies (
    article_id TEXT PRIMARY KEY,
    sequence INTEGER NOT NULL,
    created_at REAL NOT NULL,
    old_body TEXT NOT NULL,
    new_body TEXT NOT NULL
);
CREATE TABLE decisions (article_id TEXT NOT NULL, position TEXT, decided_at REAL NOT NULL, decision BLOB NOT NULL);
CREATE UNIQUE INDEX decisions_by_article ON decisions (article_id, position);
CREATE INDEX decisions_by_time ON decisions (decided_at);
CREATE TABLE verdicts (proposal_id TEXT PRIMARY KEY, action TEXT NOT NULL, decided_at REAL NOT NULL, feedback BLOB NOT NULL);

-- Alerts, and verdicts on their way out
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel TEXT NOT NULL,
    article_id TEXT NOT NULL,
    due_at REAL NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    payload BLOB NOT NULL
);
CREATE INDEX outbox_by_article ON outbox (channel, article_id, id);
CREATE INDEX outbox_by_time ON outbox (channel, due_at);
CREATE TABLE notified (article_id TEXT PRIMARY KEY, sequence INTEGER NOT NULL, seen_at REAL NOT NULL);
CREATE TABLE alerted (
    channel TEXT NOT NULL,
    article_id TEXT NOT NULL,
    advice TEXT NOT NULL,
    sent_at REAL NOT NULL,
    PRIMARY KEY (channel, article_id, advice)
);

-- The poller
CREATE TABLE followed (article_id TEXT PRIMARY KEY, feed TEXT NOT NULL, due_at REAL, listed_at REAL NOT NULL, story BLOB NOT NULL);
CREATE INDEX followed_by_time ON followed (feed, due_at)
