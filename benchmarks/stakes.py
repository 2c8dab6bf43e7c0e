"""The tables of docs/stakes.md: what the default stakes would have done, and each market's gap.

Name any of `results`, `lines`, `elsewhere` and `gaps`, or none for all.
"""

import sys

import numpy as np
import pandas as pd
from common import DATA, TOP_FIVE, format_interval, load_dataset, load_divisions, print_table

import backtests
import leagues
import predictor

START = "2019-08-01"
LINES_FROM = 2020
"""Closing totals and handicaps begin a season before, and a weight is earned on that one."""
EDGE_BANDS = (0.02, 0.03, 0.05, 0.1, np.inf)


class RandomForecaster:
    """A forecaster of random, overconfident probabilities."""

    name = "random"

    def __init__(self) -> None:
        self.generator = np.random.default_rng(0)

    def update(self, matches: pd.DataFrame) -> None:
        pass

    def predict(self, fixtures: pd.DataFrame) -> np.ndarray:
        return self.generator.dirichlet([3, 3, 3], len(fixtures))


def format_percent_interval(row: pd.Series, name: str) -> str:
    if np.isnan(row[f"{name}_low"]):
        return ""
    return format_interval((row[name], row[f"{name}_low"], row[f"{name}_high"]), scale=100, digits=1)


def build_rows(data: str, betting: backtests.Betting) -> list[dict[str, object]]:
    rows = []
    for _, row in betting.summary.iterrows():
        rows.append(
            {
                "Data": data,
                "Price": betting.staking.price,
                "Model": row["model"] + (" alone" if betting.staking.trust == 1 else ""),
                "Bets": f"{row['bets']:,}",
                "Claimed edge, %": f"{100 * row['edge']:+.1f}" if row["bets"] else "",
                "CLV, %": format_percent_interval(row, "clv"),
                "Yield, %": format_percent_interval(row, "yield"),
                "Bankroll": f"{row['bankroll']:.1f}",
                "Worst fall": f"{row['drawdown']:.0%}",
            }
        )
    return rows


def report_result_bets() -> None:
    trials = {
        "Top five leagues": (load_dataset("soccer"), ("early", "early-best")),
        "Championship, 2. Bundesliga": (load_divisions("E1", "D2"), ("early", "early-best")),
        "NFL": (load_dataset("nfl"), ("closing",)),
        "NHL": (load_dataset("nhl"), ("early",)),
    }
    rows, bands = [], []
    for data, (matches, prices) in trials.items():
        all_models = backtests.run(
            matches, [predictor.Kalman(), predictor.BaseRate(), RandomForecaster()], start=START
        )
        kalman_only = backtests.run(matches, predictor.Kalman(), start=START)
        for price in prices:
            rows += build_rows(data, kalman_only.bet(stake="kelly", price=price, trust=1))
            for row in build_rows(data, all_models.bet(stake="kelly", price=price)):
                if row["Model"] == "kalman" or row["Bets"] != "0":
                    rows.append(row)
    print_table(rows)

    bets = backtests.run(load_dataset("soccer"), predictor.Kalman(), start=START).bet(price="early-best").bets
    for band, band_bets in bets.groupby(pd.cut(bets["edge"], EDGE_BANDS)):
        claimed, clv = f"{band_bets['edge'].mean():+.1%}", f"{band_bets['clv'].mean():+.1%}"
        bands.append(
            {"Edge over": f"{band.left:.0%}", "Bets": f"{len(band_bets):,}", "Claimed": claimed, "CLV": clv}
        )
    print_table(bands)


def report_line_bets() -> None:
    soccer = backtests.run(load_dataset("soccer"), predictor.Kalman(), season=range(LINES_FROM, 2026))
    nfl = backtests.run(load_dataset("nfl"), predictor.Kalman(), start=START)
    nhl = backtests.run(load_dataset("nhl"), predictor.Kalman(), start=START)
    trials = [
        ("Top five leagues", soccer, "early", ("total", "handicap")),
        ("Top five leagues", soccer, "early-best", ("total", "handicap")),
        ("NFL", nfl, "closing", ("total", "handicap")),
        ("NHL", nhl, "early", ("total",)),
    ]
    rows = []
    for data, result, price, markets in trials:
        for market in markets:
            for trust in (1, None):
                betting = result.bet(stake="kelly", price=price, markets=[market], trust=trust)
                rows += build_rows(f"{data}, {market}", betting)
    print_table(rows)
    print(describe_spread_record(nfl), end="\n\n")


def report_holdout_leagues() -> None:
    """Report totals and handicaps in the divisions that were held out when the weight rule was chosen."""
    files = []
    for path in sorted(DATA.glob("soccer/football-data*/mmz4281/*/*.csv")):
        if path.stem not in TOP_FIVE and "0506" <= path.parent.name < "9000":
            files.append(path)
    matches = leagues.read(files)
    seasons = range(LINES_FROM, int(matches["season"].max()) + 1)
    result = backtests.run(matches, predictor.Kalman(), season=seasons)
    rows, by_league = [], []
    for market in ("total", "handicap"):
        betting = result.bet(stake="kelly", price="early-best", markets=[market])
        rows += build_rows(f"Other divisions, {market}", betting)
        for _, row in betting.by("league").iterrows():
            claimed = {"Bets": row["bets"], "Claimed edge, %": f"{100 * row['edge']:+.1f}"}
            by_league.append(
                {
                    "League": row["league"],
                    "Market": market,
                    **claimed,
                    "CLV, %": format_percent_interval(row, "clv"),
                }
            )
    print(result.matches["league"].value_counts().to_string(), end="\n\n")
    print_table(rows)
    print_table(by_league)


def describe_spread_record(result: backtests.Result) -> str:
    """Describe the record of always taking the side that the model prefers at the closing spread."""
    from statsmodels.stats.proportion import proportion_confint

    picks = result.on_market("handicap").forecasts
    won = int(((picks["p"] > 0.5) == (picks["won"] > 0)).sum())
    pushes = int(result.matches["handicap_line"].count()) - len(picks)
    low, high = proportion_confint(won, len(picks), method="wilson")
    return (
        f"Against the NFL's closing spread, the side that `kalman` prefers won {won:,}, lost"
        f" {len(picks) - won:,} and pushed {pushes:,}: {won / len(picks):.1%} ({low:.1%} to {high:.1%})."
    )


def report_log_loss_gaps() -> None:
    rows = []
    for data, name in {"Top five leagues": "soccer", "NFL": "nfl", "NHL": "nhl", "NBA": "nba odds"}.items():
        result = backtests.run(load_dataset(name), predictor.Kalman(), start=START)
        for market in ("result", "total", "handicap"):
            ranking = result.on_market(market).ranking.set_index("model")
            model_row, market_row = ranking.loc["kalman"], ranking.loc["market"]
            rows.append(
                {
                    "Data": data,
                    "Market": market,
                    "Matches": f"{market_row['matches']:,}",
                    "Market's log loss": f"{market_row['log_loss']:.4f}",
                    "Gap": format_interval((model_row["gap"], model_row["gap_low"], model_row["gap_high"])),
                }
            )
    print_table(rows)


if __name__ == "__main__":
    tables = {
        "results": report_result_bets,
        "lines": report_line_bets,
        "elsewhere": report_holdout_leagues,
        "gaps": report_log_loss_gaps,
    }
    for name in sys.argv[1:] or tables:
        tables[name]()
