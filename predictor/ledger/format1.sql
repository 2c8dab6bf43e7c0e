CREATE TABLE matches (
    id INTEGER PRIMARY KEY,
    sport TEXT NOT NULL,
    league TEXT NOT NULL,
    season INTEGER NOT NULL,
    home TEXT NOT NULL,
    away TEXT NOT NULL,
    match_id TEXT,             -- the provider's id
    nth INTEGER NOT NULL,      -- game index: the number of earlier meetings of the pair that day
    listed INTEGER NOT NULL,   -- whether the sources had it when it was first forecast
    other_dates TEXT NOT NULL  -- the dates of the pair's other meetings at that time
);
CREATE TABLE updates (         -- a row for each observed change of a match's date, result or odds
    id INTEGER PRIMARY KEY,
    match INTEGER NOT NULL REFERENCES matches,
    seen_at TEXT NOT NULL,
    date TEXT NOT NULL,
    starts_at TEXT NOT NULL,
    status TEXT NOT NULL,
    home_score REAL,
    away_score REAL,
    decided_in TEXT,
    result_only INTEGER,
    neutral INTEGER,
    playoff INTEGER,
    odds_home REAL,
    odds_draw REAL,
    odds_away REAL,
    odds_source TEXT
);
CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    settings TEXT NOT NULL,    -- JSON, with the preset applied
    version TEXT NOT NULL,
    UNIQUE (name, settings, version)
);
CREATE TABLE forecasts (
    id INTEGER PRIMARY KEY,
    match INTEGER NOT NULL REFERENCES matches,
    model INTEGER NOT NULL REFERENCES models,
    made_at TEXT NOT NULL,
    as_of TEXT NOT NULL,
    late INTEGER NOT NULL,     -- made after the start
    p_home REAL NOT NULL,
    p_draw REAL NOT NULL,
    p_away REAL NOT NULL,
    details TEXT NOT NULL      -- JSON: starters, ratings, expected scores, prices and stake
);
CREATE INDEX forecasts_of_match ON forecasts (match);
CREATE INDEX updates_of_match ON updates (match);
CREATE VIEW latest AS
    SELECT m.*, u.* FROM (SELECT sport, league, season, home, away, match_id, nth, listed, other_dates, id AS key FROM matches) m
    JOIN updates u ON u.id = (SELECT max(id) FROM updates WHERE match = m.key);
