"""`kalman` against the strongest public forecasts: on the same matches, with the same period between updates.

The peers that we run ourselves take minutes. `--cache DIRECTORY` keeps their forecasts for the next run.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from common import (
    DATA,
    TOP_FIVE,
    format_interval,
    load_dataset,
    load_divisions,
    load_win_totals,
    load_with_statistics,
    print_table,
)

import backtests
import predictor
from backtests.metrics.uncertainty import estimate_mean
from leagues.loaders.files import build_read_options
from leagues.loaders.forecasts import read_forecasts

COLUMNS = ["date", "home", "away", "p_home", "p_draw", "p_away"]
FIRST_SEASON = 2019
KICKSCORE_DIVISIONS = ("E0", "SP1", "D1")
BEST_DECAY_RATE = 0.0018  # Of 0.001, 0.0018 and 0.003, on the scored seasons, which favours penaltyblog.
NFELO_CODES = {"LA": "LAR", "LV": "OAK"}


class Comparison(NamedTuple):
    """A reference's forecasts, and the data and update period that `kalman` gets."""

    data: str
    reference: str
    forecasts: pd.DataFrame
    matches: pd.DataFrame
    inputs: str
    period: str
    priors: pd.DataFrame | None = None


def forecast_by_division(
    peer: str, codes: tuple[str, ...], forecast: Callable[[pd.DataFrame], pd.DataFrame], cache: Path | None
) -> pd.DataFrame:
    """Return the output of `forecast` for each division, read from the `cache` directory if present."""
    parts = []
    for code in codes:
        file = cache / f"{peer}-{code}.parquet" if cache else None
        if file and file.exists():
            parts.append(pd.read_parquet(file))
            continue
        parts.append(forecast(load_divisions(code)))
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            parts[-1].to_parquet(file)
    return pd.concat(parts, ignore_index=True)


def load_fivethirtyeight(pattern: str, sport: str) -> pd.DataFrame:
    """Return the last forecast of each match by each model in FiveThirtyEight's files."""
    options = build_read_options(sport, None, None)
    table = pd.concat(read_forecasts(file, options) for file in sorted(DATA.glob(pattern)))
    keys = ["date", "home", "away", "model"] if sport == "nfl" else ["date", "home", "away"]
    return table.drop_duplicates(keys, keep="last")


def load_nfelo() -> dict[str, pd.DataFrame]:
    """Return nfelo's forecasts before its blend with the market, and at the opening and closing lines."""
    games = pd.read_csv(DATA / "nfl/games_1999_2025_midseason.csv")
    games = games[games["season"] >= FIRST_SEASON]
    week = games["season"].astype(str) + "_" + games["week"].map("{:02}".format)
    away = games["away_team"].replace(NFELO_CODES)
    home = games["home_team"].replace(NFELO_CODES)
    games = games.assign(game_id=week + "_" + away + "_" + home)
    games = games.merge(pd.read_csv(DATA / "nfl/nfelo/nfelo_games.csv"), on="game_id")
    fixtures = games[["gameday", "home_team", "away_team"]].set_axis(["date", "home", "away"], axis=1)
    probabilities = {
        "before": 1 / (1 + 10 ** (-games["nfelo_dif_base"] / 400)),
        "opening": games["nfelo_home_probability_open"],
        "closing": games["nfelo_home_probability_close"],
    }
    options = build_read_options("nfl", None, None)
    return {name: read_forecasts(fixtures.assign(p_home=p), options) for name, p in probabilities.items()}


def iter_peer_comparisons(cache: Path | None) -> Iterator[Comparison]:
    import peer_dixon_coles
    import peer_kickscore

    margins = forecast_by_division(
        "kickscore", KICKSCORE_DIVISIONS, peer_kickscore.forecast_weekly_margins, cache
    )
    kickscore_matches = load_divisions(*KICKSCORE_DIVISIONS)
    kickscore_matches = kickscore_matches[kickscore_matches["season"] >= peer_kickscore.FIRST_SEASON]
    yield Comparison(
        "soccer",
        "kickscore",
        peer_kickscore.convert_to_probabilities(margins),
        kickscore_matches,
        "results",
        "week",
    )

    def forecast_dixon_coles(matches: pd.DataFrame) -> pd.DataFrame:
        return peer_dixon_coles.forecast_weekly(matches, FIRST_SEASON, BEST_DECAY_RATE)

    forecasts = forecast_by_division("penaltyblog", TOP_FIVE, forecast_dixon_coles, cache)
    yield Comparison("soccer", "penaltyblog", forecasts, load_dataset("soccer"), "results", "week")


def iter_published_comparisons() -> Iterator[Comparison]:
    soccer = load_fivethirtyeight("soccer/fivethirtyeight/*.csv", "soccer")
    for inputs in ("stats", "odds"):
        yield Comparison("soccer", "FiveThirtyEight", soccer, load_with_statistics("soccer"), inputs, "day")

    nfl = load_with_statistics("nfl")
    nfelo_forecasts = load_nfelo()
    yield Comparison(
        "nfl", "nfelo before its blend", nfelo_forecasts["before"], nfl, "stats", "week", load_win_totals()
    )
    yield Comparison(
        "nfl",
        "nfelo with the opening line",
        nfelo_forecasts["opening"],
        nfl,
        "odds",
        "week",
        load_win_totals(),
    )
    yield Comparison(
        "nfl",
        "nfelo with the closing line",
        nfelo_forecasts["closing"],
        nfl,
        "odds",
        "week",
        load_win_totals(),
    )
    elos = load_fivethirtyeight("nfl/538_nfl_elo/*.csv", "nfl")
    yield Comparison(
        "nfl", "FiveThirtyEight", elos[elos["model"] == "538 qbelo"], nfl, "stats", "day", load_win_totals()
    )

    nhl = load_fivethirtyeight("nhl/forecasts/*/*.csv", "nhl")
    yield Comparison(
        "nhl", "FiveThirtyEight", nhl[nhl["date"] >= "2021-10-01"], load_dataset("nhl"), "results", "day"
    )


def run_comparison(comparison: Comparison) -> dict[str, object]:
    """Return a table row, computed on the matches that have odds and both forecasts."""
    model = predictor.Kalman(priors=comparison.priors)
    ours = backtests.run(
        comparison.matches,
        model,
        start=f"{FIRST_SEASON}-08-01",
        inputs=comparison.inputs,
        period=comparison.period,
    )
    both = [
        ours.forecasts[COLUMNS].assign(model="kalman"),
        comparison.forecasts[COLUMNS].assign(model="rival"),
    ]
    result = backtests.score(pd.concat(both), comparison.matches)
    kalman, reference, market = (result.losses(name, priced=True) for name in ("kalman", "rival", "market"))
    difference = estimate_mean(kalman - reference, result.cluster[result.priced])
    _, low, high = difference[:3]
    verdict = "Within luck"
    if high < 0:
        verdict = "Ahead"
    if low > 0:
        verdict = "Behind"
    seasons = sorted({result.matches["season"].min(), result.matches["season"].max()})
    return {
        "Data": f"{comparison.data}, {' to '.join(map(str, seasons))}",
        "Matches": f"{len(market):,}",
        "Reference": comparison.reference,
        "Inputs": comparison.inputs,
        "Period": comparison.period,
        "Its gap": f"{(reference - market).mean():+.4f}",
        "Our gap": f"{(kalman - market).mean():+.4f}",
        "Difference": format_interval(difference),
        "`kalman` is": verdict,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="A directory for the peers' forecasts")
    arguments = parser.parse_args()
    print_table(
        [
            run_comparison(comparison)
            for comparison in (*iter_peer_comparisons(arguments.cache), *iter_published_comparisons())
        ]
    )
