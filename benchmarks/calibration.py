"""Underdog bias, the calibration of totals and handicaps, and the coverage of rating intervals."""

import numpy as np
from common import format_interval, load_dataset, print_table

import backtests
import leagues
import predictor
from backtests.metrics.calibration import compute_calibration_error
from backtests.metrics.uncertainty import BinarySample, estimate_bias
from leagues.distributions.score_distribution import ScoreDistribution
from leagues.markets import settle

TEST_PERIOD = {"start": "2019-08-01", "end": "2026-06-30"}
LINES = {
    "soccer": [("over", 1.5), ("over", 2.5), ("over", 3.5), ("home", -1.5), ("home", -0.75), ("home", 1.5)],
    "nfl": [
        ("over", 40.5),
        ("over", 47.5),
        ("home", -7.5),
        ("home", -6.5),
        ("home", -3.5),
        ("home", -2.5),
        ("home", 3.5),
    ],
    "nhl": [("over", 5.5), ("over", 6.5), ("home", -1.5), ("home", 1.5)],
}


def report_underdog_bias() -> None:
    models = {
        "elo, textbook": predictor.Elo(preset="none"),
        "elo, preset": predictor.Elo(),
        "glicko, textbook, at the mean": predictor.Glicko(preset="none", averaged=False),
        "glicko, textbook, averaged": predictor.Glicko(preset="none"),
        "glicko, preset, at the mean": predictor.Glicko(averaged=False),
        "glicko, preset, averaged": predictor.Glicko(),
        "kalman": predictor.Kalman(),
    }
    rows = {name: {"Observed less forecast, in points": name} for name in (*models, "market")}
    for sport in LINES:
        result = backtests.run(load_dataset(sport), models, **TEST_PERIOD)
        for name, row in rows.items():
            row[sport] = format_interval(estimate_bias(result.underdog_sample(name)), 100, 1)
    print_table(list(rows.values()))


def report_line_calibration() -> None:
    rows = []
    for sport, bets in LINES.items():
        result = backtests.run(load_dataset(sport), predictor.Kalman(), **TEST_PERIOD)
        distribution = ScoreDistribution.from_forecasts(result.forecasts, sport)
        match_indices = np.arange(len(result.forecasts))
        for selection, line in bets:
            market = "total" if selection == "over" else "handicap"
            win, _ = distribution.settle_line(market, match_indices, np.full(len(match_indices), line))
            won, _ = settle(
                market, selection, line, result.matches["home_score"], result.matches["away_score"]
            )
            sample = BinarySample(win, won, result.cluster)
            rows.append(
                {
                    "Bet": f"{sport} {selection} {line:g}",
                    "Forecast": f"{win.mean():.1%}",
                    "Observed": f"{won.mean():.1%}",
                }
            )
            rows[-1] |= {
                "Difference": format_interval(estimate_bias(sample), 100, 1),
                "Error / if perfect": "{:.3f} / {:.3f}".format(*compute_calibration_error(sample)),
            }
    print_table(rows)


def report_interval_coverage() -> None:
    """Test the preset with and without short-term form, and the true settings of the league without it."""
    disabled_settings = dict.fromkeys(
        ("spell_deviation", "form_deviation", "result_weight", "stretch", "late_gap", "late_home"), 0
    )
    matched = predictor.Kalman(
        preset="none",
        deviation=0.28,
        drift=0.0065,
        season_deviation=0.085,
        reversion=0.1,
        home_advantage=0.25,
        **disabled_settings,
    )
    jobs = [
        ("preset", predictor.Kalman(), form, x) for form in (0.12, 0) for x in ("results", "stats", "odds")
    ]
    rows = []
    for name, model, form, inputs in [*jobs, ("matched", matched, 0, "results")]:
        covered = []
        for seed in range(20):
            result = backtests.run(
                leagues.simulate_league(seed, form=form), model, start="2020-07-01", inputs=inputs
            )
            forecasts, true_strength = result.by_model["kalman"], result.matches["home_true_strength"]
            covered.append(
                (abs(forecasts["home_rating"] - true_strength) < 1.645 * forecasts["home_deviation"]).mean()
            )
        rows.append(
            {
                "Settings": name,
                "Simulated form": form,
                "Inputs": inputs,
                "Covered by 90% intervals": f"{np.mean(covered):.1%}",
            }
        )
    print_table(rows)


if __name__ == "__main__":
    report_underdog_bias()
    report_line_calibration()
    report_interval_coverage()
