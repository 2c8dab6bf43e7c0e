"""The manual's accuracy tables for season projections. With `fit`, those of the seasons up to 2018."""

import sys
from collections.abc import Iterator

import pandas as pd
from common import DATA, LAST_FITTED_SEASON, format_interval, load_dataset, load_divisions, print_table

import leagues
import predictor
from backtests.metrics.calibration import fit_calibration_line_with_test
from backtests.metrics.uncertainty import BinarySample
from predictor.competitions.evaluation import BASELINE, OutlookRecord

COUNTRIES = {
    "epl": ("E0", "E1"),
    "la-liga": ("SP1",),
    "bundesliga": ("D1", "D2"),
    "serie-a": ("I1",),
    "ligue-1": ("F1",),
}
FITTED_SEASONS = range(2009, LAST_FITTED_SEASON + 1)
HELD_OUT = range(LAST_FITTED_SEASON + 1, 2026)
SHARES = {0: "Start", 0.25: "Quarter", 0.5: "Half", 0.75: "Three quarters"}
ROUNDS = {
    "make_round_of_16": "p_round_of_16",
    "make_quarters": "p_quarter_final",
    "make_semis": "p_semi_final",
    "make_final": "p_final",
    "win_league": "p_title",
}


def iter_leagues(sport: str) -> Iterator[tuple[str, pd.DataFrame]]:
    if sport == "soccer":
        for league, codes in COUNTRIES.items():
            yield league, load_divisions(*codes)
    elif sport == "nhl":
        yield sport, leagues.read(DATA / "nhl" / name for name in ("results", "odds", "box_scores"))
    else:
        yield sport, load_dataset("nba odds" if sport == "nba" else sport)


def evaluate_sport(sport: str, seasons: range) -> OutlookRecord:
    records = []
    for league, matches in iter_leagues(sport):
        records.append(predictor.judge_outlooks(matches, league=league, seasons=seasons, runs=2_000))
        for note in records[-1].notes[1:]:
            print(note, file=sys.stderr)
    return OutlookRecord(pd.concat(record.chances for record in records), [])


def print_scores(records: dict[str, OutlookRecord]) -> None:
    scores = []
    bands: dict[str, dict[str, str]] = {}
    for sport, record in records.items():
        season = record.chances.groupby(["league", "season"]).ngroup().to_numpy()
        for share, rows in record.scores().groupby("share"):
            model_row, baseline = rows.itertuples()
            scores.append(
                {
                    "Sport (seasons)": f"{sport} ({season.max() + 1})",
                    "From": SHARES[share],
                    model_row.model: f"{model_row.brier:.4f}",
                    BASELINE: f"{baseline.brier:.4f}",
                    "Difference": format_interval((model_row.difference, model_row.low, model_row.high)),
                }
            )
        for row in record.calibration().itertuples():
            cell = f"{100 * row.forecast:.1f}: {100 * row.observed:.1f}"
            cell += f" ({100 * row.low:.1f} to {100 * row.high:.1f})"
            if not row.low <= row.forecast <= row.high:
                cell = f"**{cell}**"
            name = f"{sport}, {row.model}"
            bands.setdefault(name, {"Forecast: observed": name})[row.band.split()[-1]] = cell
        sample = BinarySample(record.chances["p"].to_numpy(), record.chances["happened"].to_numpy(), season)
        for model in record.chances["model"].unique():
            line = fit_calibration_line_with_test(
                sample.select((record.chances["model"] == model).to_numpy())
            )
            bands[f"{sport}, {model}"]["Slope (error)"] = f"{line.slope:.2f} ({line.slope_error:.2f})"
    print_table(scores)
    print_table(list(bands.values()))


def compare_world_cups() -> None:
    """Score each of FiveThirtyEight's forecasts against ours from the same results."""
    rows = []
    for year in (2018, 2022):
        tournament = DATA / f"soccer/tournaments/worldcup.json/{year}/worldcup.json"
        matches = leagues.read([tournament, DATA / "soccer/international_results/results.csv"])
        options = {"league": "world-cup", "season": year}
        outcomes = predictor.simulate(matches, runs=100, **options).table.set_index("team")
        published = pd.read_csv(DATA / f"soccer/spi/world-cup-{year}/wc_forecasts.csv")
        published["team"] = published["team"].replace("USA", "United States")
        for stamp, reference in published.rename(columns=ROUNDS).groupby("forecast_timestamp"):
            day = pd.Timestamp(stamp[:10]) + pd.Timedelta(days=1)
            known = matches[(matches["league"] == "world-cup") & (matches["date"] < day)]
            if len(known) not in (0, 48, 56):  # Before the start, after the groups, and after the last 16.
                continue
            projection = predictor.simulate(matches, as_of=day, **options).table.set_index("team")
            elo = predictor.simulate(matches, predictor.Elo(), as_of=day, fixed_strengths=True, **options)
            reference = reference.set_index("team").loc[projection.index, list(ROUNDS.values())]
            is_undecided = ((reference > 0) & (reference < 1)).to_numpy()
            champion = outcomes["p_title"].idxmax()
            row = {"World Cup": year, "Matches played": len(known)}
            tables = {
                "kalman": projection,
                "FiveThirtyEight": reference,
                BASELINE: elo.table.set_index("team"),
            }
            for name, table in tables.items():
                errors = table.reindex_like(reference) - outcomes.reindex_like(reference)
                brier = (errors.to_numpy(float)[is_undecided] ** 2).mean()
                row[name] = f"{brier:.4f}, {table.loc[champion, 'p_title']:.0%}"
            rows.append(row)
    print_table(rows)


if __name__ == "__main__":
    sports = ("soccer", "nfl", "nhl", "nba")
    if sys.argv[1:] == ["fit"]:
        print_scores({sport: evaluate_sport(sport, FITTED_SEASONS) for sport in sports})
    else:
        print_scores({sport: evaluate_sport(sport, HELD_OUT) for sport in sports})
        compare_world_cups()
