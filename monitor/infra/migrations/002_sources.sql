-- What a followed story is known by: its guid in each feed, and each of its addresses.
CREATE TABLE story_keys (key TEXT PRIMARY KEY, article_id TEXT NOT NULL, seen_at REAL NOT NULL);
CREATE INDEX story_keys_by_article ON story_keys (article_id);

-- The last word of each part of the service on its sources, its channels or what is muted.
CREATE TABLE reports (reporter TEXT PRIMARY KEY, reported_at REAL NOT NULL, report BLOB NOT NULL)
