"""Control characters are removed from users' text on reading, in every reader."""

import json

import pandas as pd
import pytest

import leagues
from leagues.teams import read_aliases
from leagues.text import normalize_text

RAW = "Al\x1b\x07\x1f\x7f\x9b\u202eder"
ROW = {"date": "2024-03-02", "home": RAW, "away": "Birch", "home_score": 1, "away_score": 0}
FRAME = pd.DataFrame([ROW | {"league": RAW, "home_starter": RAW, "away_starter": RAW, f"{RAW} note": RAW}])
OPENFOOTBALL = {"name": RAW, "matches": [{"date": "2024-03-02", "team1": RAW, "team2": "B", "round": RAW}]}
ODDS_API = {"sport_key": RAW, "commence_time": "2024-03-02T15:00:00Z", "home_team": RAW, "away_team": "B"}
RACE = pd.DataFrame({"date": "2024-03-02", "event": RAW, "entrant": [RAW, "Birch"], "rank": [1, 2]})
CONTENTS = {
    "matches.csv": FRAME.to_csv(index=False),
    "matches.json": FRAME.to_json(orient="records"),
    "matches.parquet": FRAME.to_parquet(),
    "openfootball.json": json.dumps(OPENFOOTBALL),
    "reply.json": json.dumps([ODDS_API | {"bookmakers": []}]),
    "E0.csv": f"Div,Date,HomeTeam,AwayTeam,FTHG,FTAG,FTR\nE0,22/03/2024,{RAW},Birch,1,0,H\n",
    "games.pgn": f'[Event "{RAW}"]\n[Date "2024.03.02"]\n[White "{RAW}"]\n[Black "B"]\n[Result "1-0"]\n',
    "race.csv": RACE.assign(note=RAW).to_csv(index=False),
}


@pytest.mark.parametrize("name", [*CONTENTS, "DataFrame"])
def test_no_control_character_reaches_the_table(write, name):
    table = leagues.read(write(CONTENTS[name], name) if name in CONTENTS else FRAME)
    texts = [str(cell) for cell in (*table.columns, *table.to_numpy().ravel())]
    assert "Alder" in texts
    assert [text for text in texts if not text.isprintable()] == []


def test_aliases_are_cleaned_like_names(write):
    assert read_aliases(write("Al\x07der,The\x1b Trees\n")) == {"the trees": "Alder"}


def test_line_breaks_become_spaces_and_joiners_stay():
    assert normalize_text("Alder\r\n\tTown\x00") == "Alder Town"
    assert normalize_text("\u0645\u06cc\u200c\u0631") == "\u0645\u06cc\u200c\u0631"
