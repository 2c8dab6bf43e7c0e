CREATE TABLE prices (          -- a book is written whole, at each observed change
    id INTEGER PRIMARY KEY,
    match INTEGER NOT NULL REFERENCES matches,
    sighting INTEGER NOT NULL, -- the same for the rows of one book, and higher for a later one
    seen_at TEXT NOT NULL,
    priced_at TEXT,            -- when a feed observed the odds, if that was before the result
    closing INTEGER NOT NULL,
    bookmaker TEXT NOT NULL,
    market TEXT NOT NULL,
    selection TEXT NOT NULL,   -- home and away are as in matches
    line REAL,                 -- the selection's own
    odds REAL NOT NULL
);
CREATE TABLE bets (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,        -- advised or placed
    forecast INTEGER REFERENCES forecasts,
    entered_at TEXT NOT NULL,
    placed_on TEXT,            -- the day that the advice was as of, or that the user gave
    home TEXT NOT NULL,        -- the teams and the date are as they were given
    away TEXT NOT NULL,
    date TEXT,
    market TEXT NOT NULL,
    selection TEXT NOT NULL,
    line REAL,
    three_way INTEGER,         -- whether a tie loses. NULL is the sport's convention
    bookmaker TEXT,
    odds REAL NOT NULL,
    stake REAL NOT NULL,       -- advised: a fraction of the bankroll. placed: an amount
    reference TEXT,            -- the bookmaker's number for the bet
    details TEXT NOT NULL      -- JSON: the probabilities, edge and model weight of an advised bet
);
CREATE TABLE links (           -- a placed bet has none until its match is known
    bet INTEGER PRIMARY KEY REFERENCES bets,
    match INTEGER NOT NULL REFERENCES matches,
    swapped INTEGER NOT NULL,  -- the bet's home team is the away team in matches
    late INTEGER NOT NULL      -- the match was known to have started when the bet was entered
);
CREATE TABLE voids (
    bet INTEGER PRIMARY KEY REFERENCES bets,
    voided_at TEXT NOT NULL
);
CREATE INDEX prices_of_match ON prices (match);
CREATE INDEX links_of_match ON links (match);
CREATE TABLE sports (          -- of matches that were recorded as generic, before their sport was recognised
    match INTEGER PRIMARY KEY REFERENCES matches,
    sport TEXT NOT NULL
);
DROP VIEW latest;
CREATE VIEW latest AS
    SELECT coalesce(s.sport, m.sport) AS sport, m.league, m.season, m.home, m.away, m.match_id, m.nth, m.listed,
        m.other_dates, m.id AS key, u.*
    FROM matches m LEFT JOIN sports s ON s.match = m.id
    JOIN updates u ON u.id = (SELECT max(id) FROM updates WHERE match = m.id)
