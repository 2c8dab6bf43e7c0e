CREATE TABLE commissions (     -- a bet's last row applies. A bet without a row has no recorded commission
    id INTEGER PRIMARY KEY,
    bet INTEGER NOT NULL REFERENCES bets,
    rate REAL NOT NULL         -- a fraction of the bet's winnings
);
CREATE TABLE stated_results (  -- a placed bet's settlement according to the user's file. Its last row applies
    id INTEGER PRIMARY KEY,
    bet INTEGER NOT NULL REFERENCES bets,
    result TEXT,               -- won, half won, push, half lost, lost or returned
    profit REAL,
    payout REAL,               -- stake plus profit, either actual or potential
    home_score REAL,           -- home and away are as in bets
    away_score REAL
);
CREATE INDEX commissions_of_bet ON commissions (bet);
CREATE INDEX stated_results_of_bet ON stated_results (bet)
