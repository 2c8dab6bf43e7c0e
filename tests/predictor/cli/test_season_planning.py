"""A command downloads the seasons that its dates require."""

import datetime as dt
import json

import pytest
from mirror import NHL

from leagues.errors import UserError
from leagues.loaders import fetch

TODAY = dt.date.today()
NEWEST_SEASON = TODAY.year - (TODAY.month < 7)
CURRENT_SEASON = TODAY.year - (TODAY.month < 9)


@pytest.fixture
def get_planned_seasons(cli, monkeypatch):
    """The first and last season that a command sets out to download."""

    def run(command):
        labels = []

        def record_and_raise(pieces, *_):
            labels.extend(piece.label for piece in pieces if not piece.is_supplement)
            raise UserError("Stopped before the download.")

        monkeypatch.setattr(fetch, "_run_tasks", record_and_raise)
        assert "Stopped" in cli(*command.split()).error
        seasons = [int(label.split()[-1]) for label in labels]
        return min(seasons), max(seasons)

    return run


@pytest.mark.parametrize(
    ("command", "seasons"),
    [
        ("ratings nhl --as-of 2019-01-01", (2016, 2018)),
        ("predict nhl --as-of 2019-01-01", (2016, 2018)),
        ("odds nhl --match BOS TOR --as-of 2019-01-01", (2016, 2018)),
        ("simulate nhl --as-of 2019-01-01", (2016, 2018)),
        ("simulate nhl --season 2018", (2016, 2018)),
        ("backtest nhl --to 2019-01-01", (2016, 2018)),
        ("compare nhl --to 2019-01-01", (2016, 2018)),
        ("sweep nhl --to 2019-01-01", (2016, 2018)),
        ("score forecasts.csv nhl --to 2019-01-01", (2016, 2018)),
        ("backtest nhl --from 2018-01-01 --to 2019-01-01", (2015, 2018)),
        ("backtest nhl --from 2019-01-01", (2016, NEWEST_SEASON)),
        ("backtest nhl --season 2018 --to 2019-01-01", (2016, 2018)),
        ("tune nhl --until 2018", (2016, CURRENT_SEASON)),
        ("matches nhl --to 2019-01-01", (2018, 2018)),
        ("matches nhl --from 2020-08-01 --to 2020-09-30", (2019, 2020)),
        ("matches epl --from 2020-07-01 --to 2020-07-31", (2019, 2020)),
        ("matches epl --from 2022-08-01 --to 2022-08-31", (2022, 2022)),
        ("backtest epl --provider football-data --to 2005-01-01", (1999, 2004)),
        # A last day takes nothing from the start of the default history.
        ("backtest epl --to 2019-01-01", (2010, 2018)),
        ("matches epl --to 2019-01-01", (2010, 2018)),
        ("ratings epl --as-of 2019-01-01", (2010, 2018)),
        ("tune epl --until 2018", (2010, NEWEST_SEASON)),
        (
            f"backtest epl --provider football-data --to {NEWEST_SEASON}-01-01",
            (NEWEST_SEASON - 15, NEWEST_SEASON - 1),
        ),
        ("ratings nhl --as-of 2099-01-01", (NEWEST_SEASON - 2, NEWEST_SEASON)),
    ],
)
def test_the_seasons_that_are_planned(get_planned_seasons, command, seasons):
    assert get_planned_seasons(command) == seasons


def test_past_ratings_and_backtests_come_from_that_season(cli, mirror):
    game = {
        "id": 2018020001,
        "season": 20182019,
        "gameType": 2,
        "gameState": "OFF",
        "startTimeUTC": "2018-10-03T23:00:00Z",
        "homeTeam": {"abbrev": "TOR", "score": 4},
        "awayTeam": {"abbrev": "MTL", "score": 1},
        "gameOutcome": {"lastPeriodType": "REG"},
    }
    week = {"gameWeek": [{"date": "2018-10-03", "games": [game]}]}
    mirror.files[f"{NHL}/2018-10-03"] = json.dumps(week).encode()
    ratings = cli("ratings", "nhl", "--as-of", "2019-01-01", "-m", "elo", "--format", "csv").table
    assert len(ratings) == 2
    scores = cli("backtest", "nhl", "--to", "2019-01-01", "-m", "elo", "--format", "csv").table
    assert set(scores["matches"]) == {1}
    assert max(path for path, _ in mirror.asked if path.startswith(NHL)) < f"{NHL}/2019"
    assert not any("20192020" in path for path, _ in mirror.asked)
