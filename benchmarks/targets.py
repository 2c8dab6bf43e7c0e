"""The excess log loss of `kalman` over the closing market with each kind of input, on held-out seasons."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import (
    MONEYPUCK,
    UNDERSTAT,
    drop_statistics,
    format_interval,
    load_dataset,
    load_win_totals,
    load_with_statistics,
    print_table,
)

import backtests
import leagues
import predictor
from backtests.metrics.uncertainty import estimate_mean

TEST_PERIODS = {
    "soccer": ("2019-08-01", "2026-06-30"),
    "nfl": ("2019-08-01", "2026-06-30"),
    "nhl": ("2019-10-01", "2022-06-30"),
    "nba": ("2019-10-01", "2023-01-16"),
}


class Case(NamedTuple):
    data: str
    added_input: str
    matches: pd.DataFrame
    inputs: str
    priors: pd.DataFrame | None = None


def iter_cases() -> Iterator[Case]:
    """Yield the cases. Within a sport, each adds an input to the previous one."""
    soccer = load_with_statistics("soccer")
    yield Case("soccer", "Results", soccer, "results")
    yield Case("soccer", "Shots and red cards", drop_statistics(soccer, UNDERSTAT), "stats")
    yield Case("soccer", "Understat's figures", soccer, "stats")
    yield Case("soccer", "Earlier odds", soccer, "odds")
    nfl = load_with_statistics("nfl")
    yield Case("nfl", "Results", nfl, "results")
    yield Case("nfl", "Team statistics", nfl, "stats")
    yield Case("nfl", "Win totals", nfl, "stats", load_win_totals())
    yield Case("nfl", "Earlier odds", nfl, "odds", load_win_totals())
    nhl = load_with_statistics("nhl")
    yield Case("nhl", "Results", load_dataset("nhl"), "results")
    yield Case("nhl", "Shots and goalies", drop_statistics(nhl, MONEYPUCK), "stats")
    yield Case("nhl", "MoneyPuck's figures", nhl, "stats")
    yield Case("nhl", "Earlier odds", nhl, "odds")
    yield Case("nba", "Results", load_dataset("nba odds"), "results")
    yield Case("nba", "Earlier odds", load_dataset("nba odds"), "odds")


def run_case(case: Case, models: dict[str, predictor.Kalman]) -> backtests.Result:
    start, end = TEST_PERIODS[case.data]
    with_priors = {label: model.with_settings(priors=case.priors) for label, model in models.items()}
    return backtests.run(case.matches, with_priors, start=start, end=end, inputs=case.inputs)


def _summarize_excess_loss(data: str, added_input: str, result: backtests.Result) -> dict[str, object]:
    model_losses, market_losses = (result.losses(name, priced=True) for name in ("kalman", "market"))
    excess_loss = format_interval(estimate_mean(model_losses - market_losses, result.cluster[result.priced]))
    return {"Data": data, "Matches": f"{len(model_losses):,}", "Adding": added_input, "Gap": excess_loss}


def print_excess_log_losses() -> None:
    table = [
        _summarize_excess_loss(case.data, case.added_input, run_case(case, {"kalman": predictor.Kalman()}))
        for case in iter_cases()
    ]
    horses = backtests.run(load_dataset("hk-horses"), predictor.Kalman(), season=2016)
    print_table([*table, _summarize_excess_loss("hk-horses", "Results and earlier odds", horses)])


def measure_noise_cost(repeat_count: int = 3) -> None:
    """Print the log loss added by a pair of pure noise columns, in each sport's worst case and repeat."""
    models = {
        "plain": predictor.Kalman(),
        "As a covariate": predictor.Kalman(covariates=["before"]),
        "As evidence": predictor.Kalman(evidence=["after"]),
    }
    names = ["home_before", "away_before", "home_after", "away_after"]
    costs = []
    for case in iter_cases():
        if case.added_input not in (
            "Team statistics",
            "Shots and goalies",
            "Understat's figures",
            "Earlier odds",
        ):
            continue
        for seed in range(repeat_count):
            noise = np.random.default_rng(seed).normal(size=(len(names), len(case.matches)))
            noisy = leagues.declare(case.matches.assign(**dict(zip(names, noise, strict=True))), "before")
            losses = run_case(case._replace(matches=noisy), models).scores.set_index("model")["log_loss"]
            costs.append((losses[list(models)[1:]] - losses["plain"]).rename(case.data))
    worst = pd.DataFrame(costs).groupby(level=0).max().map("{:+.5f}".format)
    print_table(worst.rename_axis("Worst cost of noise").reset_index().to_dict("records"))


if __name__ == "__main__":
    print_excess_log_losses()
    measure_noise_cost()
