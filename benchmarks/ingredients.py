"""Ablation study of `kalman`, and leave-one-league-out validation of its soccer settings."""

import targets
from common import HELD_OUT, LAST_FITTED_SEASON, load_dataset, load_divisions, print_table
from fit_presets import fit_preset, load_training_tables

import backtests
import predictor

ABLATIONS = {
    "Joint covariance": {"joint_limit": 0},
    "Spells and form": {"spell_deviation": 0, "form_deviation": 0, "priced_form_deviation": 0},
    "Season breaks": {"season_deviation": 0, "reversion": 0, "priced_reversion": 0, "spell_kept": 1},
    "The newcomers' prior": {"newcomer": 0, "entry_learning": 0, "absence": 0},
    "Drifting home advantage": {"home_drift": 0},
    "Rest days": {"rest": 0, "back_to_back": 0},
    "Starters": {"starter_deviation": 0},
    "What is at stake": {"title_race": 0, "places_race": 0, "drop_race": 0},
    "The statistics' surprises": {"weights": {}, "priced_weights": {}},
    "Win totals": {"prior_weight": 0, "priced_prior_weight": 0, "prior_noise": 0},
    "The season's end": {"late_gap": 0, "late_home": 0, "late_level": 0},
    "Goals beyond shots": {"finishing_learning": 0},
    "Red cards": {"red_card": 0, "red_card_weight": 1},
    "The cap on routs": {"cap": 1e6},
    "Averaging over uncertainty": {"averaged": False},
    "Play beyond its price": {"reaction": 0, "form_reaction": 0, "win_reaction": 0},
    "Totals prices": {"total_noise": 1e6, "draw_noise": 1e6},
}
JOBS = {
    ("soccer", "Results"): "soccer, results",
    ("soccer", "Understat's figures"): "soccer, stats",
    ("soccer", "Earlier odds"): "soccer, odds",
    ("nfl", "Earlier odds"): "nfl, odds",
    ("nhl", "MoneyPuck's figures"): "nhl, stats",
}
"""The cases of `targets` to ablate, and their column headers."""


def run_ablations() -> None:
    rows = {name: {"Loss without": name} for name in ABLATIONS}
    models = {"full": predictor.Kalman()} | {name: predictor.Kalman(**x) for name, x in ABLATIONS.items()}
    for job in targets.iter_cases():
        title = JOBS.get((job.data, job.added_input))
        if title is None:
            continue
        losses = targets.run_case(job, models).scores.set_index("model")["log_loss"]
        for name, row in rows.items():
            increase = losses[name] - losses["full"]
            row[title] = f"{increase:+.4f}" if abs(increase) > 1e-9 else ""
    print_table(list(rows.values()))
    for inputs in ("results", "odds"):
        tables = (load_divisions("E0"), load_divisions("E0", "E1"))
        alone, linked = (
            backtests.run(
                x, predictor.Kalman(), season=HELD_OUT["soccer"], league="epl", inputs=inputs
            ).scores["gap"][0]
            for x in tables
        )
        print(f"Premier League gap on {inputs}: {alone:+.4f} alone, {linked:+.4f} with the Championship\n")


def run_leave_one_league_out() -> None:
    """Both fits are the first step of the preset, without match importance and statistic innovations."""
    top_five, rows = load_dataset("soccer"), []
    in_sample = predictor.Kalman(
        preset=fit_preset(predictor.Kalman, "soccer", load_training_tables("soccer"))
    )
    for league, league_matches in top_five.groupby("league"):
        others = top_five[(top_five["league"] != league) & (top_five["season"] <= LAST_FITTED_SEASON)]
        held_out = predictor.Kalman()
        held_out = held_out.with_settings(preset=fit_preset(predictor.Kalman, "soccer", [others], rounds=1))
        rows.append({"League": league})
        for inputs in ("results", "stats", "odds"):
            excess_losses = backtests.run(
                league_matches, {"a": in_sample, "b": held_out}, season=HELD_OUT["soccer"], inputs=inputs
            ).scores["gap"]
            rows[-1][f"{inputs}: seen / left out"] = f"{excess_losses[0]:+.4f} / {excess_losses[1]:+.4f}"
    print_table(rows)


if __name__ == "__main__":
    run_ablations()
    run_leave_one_league_out()
