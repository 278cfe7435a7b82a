-- What the desk sorts, filters and searches by. `words` is filled in when the desk starts.
ALTER TABLE proposals ADD behind INTEGER NOT NULL DEFAULT 0;
ALTER TABLE proposals ADD source TEXT;
ALTER TABLE proposals ADD section TEXT;
ALTER TABLE proposals ADD words TEXT;
-- When the story was first found stale, and when its title was seen to be fixed.
ALTER TABLE proposals ADD stale_since REAL;
ALTER TABLE proposals ADD fixed_at REAL;
-- Rises whenever its card looks different.
ALTER TABLE proposals ADD changed INTEGER NOT NULL DEFAULT 1;
-- Of a closed proposal, its last open form.
ALTER TABLE proposals ADD shown BLOB;
UPDATE proposals SET
    behind = json_extract(CAST(proposal AS TEXT), '$.kind') IS 'behind',
    source = json_extract(CAST(proposal AS TEXT), '$.source'),
    section = json_extract(CAST(proposal AS TEXT), '$.section'),
    stale_since = opened_at,
    fixed_at = iif(closed_by = 'a new headline', closed_at, NULL);
DROP INDEX proposals_by_status;
CREATE INDEX open_by_urgency ON proposals (behind, score DESC, stale_since, source, section, article_id, status)
    WHERE status = 'open';
CREATE INDEX closed_by_time ON proposals (closed_at) WHERE closed_at IS NOT NULL;
CREATE INDEX fixed_by_time ON proposals (fixed_at) WHERE fixed_at IS NOT NULL;

-- A verdict waits here for as long as it can be taken back.
CREATE TABLE pending_verdicts (proposal_id TEXT PRIMARY KEY, due_at REAL NOT NULL, feedback BLOB NOT NULL);
ALTER TABLE verdicts ADD reopened_at REAL;
ALTER TABLE verdicts ADD publication TEXT;
ALTER TABLE verdicts ADD publication_error TEXT;
CREATE INDEX verdicts_by_time ON verdicts (decided_at);
-- Headlines that an editor flagged where the monitor had not.
CREATE TABLE misses (proposal_id TEXT PRIMARY KEY, job BLOB NOT NULL);

CREATE TABLE stories (
    article_id TEXT PRIMARY KEY,
    decided_at REAL NOT NULL,
    outcome TEXT NOT NULL,
    headline TEXT,
    source TEXT,
    section TEXT,
    url TEXT,
    url_key TEXT,
    words TEXT
);
CREATE INDEX stories_by_time ON stories (decided_at);
INSERT INTO stories (article_id, decided_at, outcome, headline)
    SELECT article_id, max(decided_at), json_extract(CAST(decision AS TEXT), '$.outcome'),
        json_extract(CAST(decision AS TEXT), '$.headline')
    FROM decisions GROUP BY article_id;
UPDATE stories SET (source, section, url) = (
    SELECT json_extract(CAST(state AS TEXT), '$.source'), json_extract(CAST(state AS TEXT), '$.section'),
        json_extract(CAST(state AS TEXT), '$.url')
    FROM articles WHERE articles.article_id = stories.article_id
);

-- Why the channel has refused the message for good.
ALTER TABLE outbox ADD set_aside TEXT;

-- The writer takes the job with the highest rank first, and of those the newest.
ALTER TABLE jobs ADD rank INTEGER NOT NULL DEFAULT 0;
CREATE INDEX jobs_by_urgency ON jobs (rank)
