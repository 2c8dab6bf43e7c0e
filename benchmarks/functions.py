"""Run time of each public function that takes data, on a simulated input and on one ten times as large.

Arguments are keywords: only functions whose names contain one are timed.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
from common import measure_seconds, print_table
from sklearn.linear_model import LogisticRegression

import backtests
import leagues
import predictor
from backtests import plots
from leagues import markets, odds

Jobs = dict[str, Callable[[], object]]
MODELS = ("base-rate", "elo", "glicko", "glicko2", "trueskill", "beta-elo", "pi", "harkness", "ttt")
FORECASTERS = ("kalman", "dixon-coles", "ensemble")
CONTEST_MODELS = ("elo", "elo-mmr", "trueskill", "trueskill2", "ttt", "kalman")
_FILE_NUMBERS = count()


def build_league(size: int) -> pd.DataFrame:
    """Return 10 * `size` seasons of twenty teams, with odds and statistics. The last is unfinished."""
    return leagues.simulate_league(seed=7, teams=20, seasons=10 * size, first_season=2025 - 10 * size)


def make_unique_path(directory: Path, suffix: str = "") -> Path:
    return directory / f"{next(_FILE_NUMBERS)}{suffix}"


def build_table_jobs(size: int, directory: Path) -> Jobs:
    matches = build_league(size)
    jobs: Jobs = {"simulate_league": partial(build_league, size)}
    writers = {".csv": matches.to_csv, ".parquet": matches.to_parquet, ".xlsx": matches.to_excel}
    for suffix, write in writers.items():
        path = make_unique_path(directory, suffix)
        write(path, index=False)
        jobs[f"read, {suffix}"] = partial(leagues.read, path)
    path = make_unique_path(directory, ".json")
    matches.to_json(path, orient="records", date_format="iso")
    return jobs | {
        "read, .json": partial(leagues.read, path),
        "read, a DataFrame": partial(leagues.read, matches),
        "before_match": partial(leagues.before_match, matches),
        "restrict": partial(leagues.restrict, matches, "results"),
        "offers": partial(leagues.offers, matches),
        "market_probabilities": partial(markets.market_probabilities, matches),
    }


def build_odds_jobs(size: int, directory: Path) -> Jobs:
    rng = np.random.default_rng(7)
    probabilities = rng.dirichlet([12, 8, 9], 20_000 * size)
    market_odds = odds.add_margin(probabilities, 0.05)
    goals = rng.poisson(1.4, (2, len(market_odds)))
    forecasts = backtests.run(build_league(size), predictor.Kalman()).forecasts
    jobs: Jobs = {
        f"remove_margin, {x}": partial(odds.remove_margin, market_odds, x) for x in odds.OVERROUND_METHODS
    }
    return jobs | {
        "add_margin": partial(odds.add_margin, probabilities, 0.05),
        "fair_odds": partial(odds.fair_odds, probabilities[:, 0], "fractional"),
        "to_decimal": partial(odds.to_decimal, odds.fair_odds(probabilities[:, 0], "american"), "american"),
        "settle": partial(markets.settle, "total", "over", np.full(len(market_odds), 2.25), *goals),
        "markets": partial(predictor.markets, forecasts, "soccer"),
    }


def build_model_jobs(size: int, directory: Path) -> Jobs:
    matches = build_league(size)
    contests = leagues.simulate_contests(seed=7, events=2_000 * size, players=500 * size)
    jobs: Jobs = {}
    for name in (*MODELS, *FORECASTERS):
        model = predictor.make_model(name)
        jobs[f"run, {name}"] = partial(backtests.run, matches, model)
        jobs[f"history, {name}"] = partial(model.history, matches)
    for name in CONTEST_MODELS:
        model = predictor.make_model(name, contests=True)
        jobs[f"run, {name} on contests"] = partial(compute_scores, contests, model)
    fitted = predictor.Kalman().fit(matches)
    saved = make_unique_path(directory, ".model")
    fitted.save(saved)
    ratings = predictor.TrueSkill().fit(contests).ratings()
    return jobs | {
        "run, classifier": partial(backtests.run, matches, predictor.Classifier(LogisticRegression())),
        "fit": partial(predictor.Kalman().fit, matches),
        "ratings": fitted.ratings,
        "save": partial(fitted.save, saved),
        "load": partial(predictor.load, saved),
        "tune, elo": partial(backtests.tune, matches, predictor.Elo()),
        "sweep": partial(backtests.sweep, matches, predictor.Elo(), vary={"k": [10, 20, 30]}),
        "check_contract": partial(backtests.check_contract, predictor.Elo(), matches.head(380 * size)),
        "pair_queue": partial(predictor.pair_queue, ratings),
    }


def compute_scores(table: pd.DataFrame, model: predictor.Model) -> pd.DataFrame:
    return backtests.run(table, model).scores


def build_result_jobs(size: int, directory: Path) -> Jobs:
    """Return jobs that each include their backtest, because a result caches its attributes."""
    matches = build_league(size)
    run = partial(backtests.run, matches, [predictor.Elo(), predictor.Kalman()])
    jobs: Jobs = {}
    for name in ("scores", "forecasts", "ranking", "calibration", "bias", "verdict"):
        jobs[f"Result.{name}"] = lambda name=name: getattr(run(), name)
    for plot in (plots.plot_bias, plots.plot_ranking, plots.plot_reliability, plots.plot_running_loss):
        jobs[plot.__name__] = lambda plot=plot: plots.save_figure(
            plot(run()), make_unique_path(directory, ".png")
        )
    return jobs | {
        "Result.breakdown": lambda: run().breakdown(),
        "Result.reliability": lambda: run().reliability("isotonic"),
        "Result.on_market": lambda: run().on_market("total").scores,
        "Result.bet": lambda: run().bet().summary,
        "Result.report": lambda: run().report(make_unique_path(directory, ".html")),
        "score": lambda: backtests.score(run().forecasts).scores,
    }


def build_forecasting_jobs(size: int, directory: Path) -> Jobs:
    matches = build_league(size)
    day = "2024-10-01"
    ledger = predictor.Ledger(make_unique_path(directory, ".db"))
    ledger.predict(matches, as_of=day)
    bets = matches[leagues.is_played(matches)].tail(300 * size)[["date", "home", "away"]]
    bets = bets.assign(selection="home", price=2.0, stake=1.0)
    ledger.add_bets(bets, matches)
    return {
        "predict": partial(predictor.predict, matches, as_of=day),
        "explain": partial(predictor.explain, matches, as_of=day),
        "simulate": partial(predictor.simulate, matches, as_of=day),
        "chances_by_week": partial(predictor.chances_by_week, matches, as_of=day),
        "judge_outlooks": partial(predictor.judge_outlooks, matches, seasons=[2023]),
        "publish": lambda: predictor.publish(matches, make_unique_path(directory), as_of=day),
        "Ledger.predict": lambda: predictor.Ledger(make_unique_path(directory, ".db")).predict(
            matches, as_of=day
        ),
        "Ledger.add_bets": lambda: predictor.Ledger(make_unique_path(directory, ".db")).add_bets(
            bets, matches
        ),
        "Ledger.bets": partial(ledger.bets, matches),
        "Ledger.betting": partial(ledger.betting, matches, late=True),
        "Ledger.score": partial(ledger.score, matches, late=True),
    }


def main(keywords: list[str]) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for group in (
            build_table_jobs,
            build_odds_jobs,
            build_model_jobs,
            build_result_jobs,
            build_forecasting_jobs,
        ):
            small, large = (group(size, Path(directory)) for size in (1, 10))
            for name, job in small.items():
                if keywords and not any(keyword in name for keyword in keywords):
                    continue
                baseline, tenfold = measure_seconds(job, 2), measure_seconds(large[name], 2)
                times = {"Seconds": f"{baseline:.3f}", "Ten times the input": f"{tenfold:.3f}"}
                rows.append({"Function": name, **times, "Ratio": f"{tenfold / baseline:.0f}"})
    print_table(rows)


if __name__ == "__main__":
    main(sys.argv[1:])
