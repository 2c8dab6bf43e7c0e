"""An online game whose players join, improve and quit, after the article "Elo rating in online games"."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from backtests.walk_forward.jobs import run_tasks
from backtests.walk_forward.protocols import Forecaster
from leagues.errors import require_choice
from leagues.text import format_count
from predictor.lab.experiment import (
    INITIAL_RATING,
    Experiment,
    Models,
    check_sizes,
    resolve_models,
    simulate_wins,
)
from predictor.lab.ladder import create_ladder, needs_tables
from predictor.models.base.saving import BUILTIN_MODELS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TALENT_STD = 150
"""The standard deviation of new players' skill, in Elo points."""
_LEARNING_GAIN, _LEARNING_GAMES = 700, 80
"""The points that a player gains in all, and the number of games in which 63% of them are gained."""
_PAIRING_NOISE_STD = 40
_RETENTION_GAMES = 20
_MIN_PARALLEL_ROUNDS = 300
"""With fewer rounds, starting processes costs more than it saves."""
_ELO_SPEC = "elo:k=32,draw_rate=0"
_DEFAULT_SPECS = {
    "plain": _ELO_SPEC,
    "newcomer-k": f"{_ELO_SPEC},newcomer_k=96,newcomer_matches=20",
    "floor": f"{_ELO_SPEC},floor={INITIAL_RATING}",
    "resets": f"{_ELO_SPEC},reset_days=90",
    "hidden-pool": f"{_ELO_SPEC},hidden_pool={_LEARNING_GAIN}",
}


def _simulate_ladder(
    model: Forecaster,
    player_count: int,
    round_count: int,
    pairing: str,
    churn: bool,
    learning: bool,
    seed: int,
) -> tuple[dict[str, float], pd.DataFrame]:
    """Run `population` for one model. Return its summary row, and the final skills and ratings."""
    rng = np.random.default_rng(seed)
    ladder = create_ladder(model, player_count // 2)
    player_ids = np.arange(player_count)
    skill = rng.normal(0, _TALENT_STD if churn or learning else 2 * _TALENT_STD, player_count)
    talent = skill.copy()
    game_counts, win_counts = np.zeros((2, player_count))
    retained_count = lost_count = 0
    for day in range(round_count):
        if pairing == "rating":
            ratings = ladder.get_ratings(day, player_ids[::2], player_ids[1::2]).ravel()
            order = (ratings + rng.normal(0, _PAIRING_NOISE_STD, player_count)).argsort()
        else:
            order = rng.permutation(player_count)
        first, second = order[::2], order[1::2]
        first_won = simulate_wins(skill[first], skill[second], rng)
        ladder.update(day, player_ids[first], player_ids[second], first_won)
        has_won = np.bincount(np.where(first_won, first, second), minlength=player_count) > 0
        game_counts += 1
        win_counts += has_won
        # A loss raises a new player's probability of quitting, especially before the first win.
        loss_hazard = 0.08 * np.exp(-game_counts / 15) + np.where(win_counts == 0, 0.2, 0)
        quits = churn & (rng.random(player_count) < 0.003 + np.where(has_won, 0, loss_hazard))
        if day >= round_count // 2:  # The first half is burn-in.
            retained_count += (~quits & (game_counts == _RETENTION_GAMES)).sum()
            lost_count += (quits & (game_counts <= _RETENTION_GAMES)).sum()
        player_ids[quits] = player_ids.max() + 1 + np.arange(quits.sum())
        talent[quits] = rng.normal(0, _TALENT_STD, quits.sum())
        game_counts[quits] = win_counts[quits] = 0
        skill = talent + learning * _LEARNING_GAIN * (1 - np.exp(-game_counts / _LEARNING_GAMES))
    ratings = ladder.get_ratings(round_count, player_ids[::2], player_ids[1::2]).ravel()
    weakest, _, strongest = np.array_split(skill.argsort(), 3)
    newcomer_count = retained_count + lost_count
    summary = {
        "error": np.std(ratings - skill),
        "retention": retained_count / newcomer_count if churn and newcomer_count else np.nan,
        "drift": ratings.mean() - INITIAL_RATING,
        "skill_gain": skill.mean(),
        "slope_weak": np.polyfit(skill[weakest], ratings[weakest], 1)[0],
        "slope_strong": np.polyfit(skill[strongest], ratings[strongest], 1)[0],
    }
    return summary, pd.DataFrame({"skill": INITIAL_RATING + skill, "rating": ratings, "games": game_counts})


def population(
    models: Models = None,
    *,
    players: int = 1_000,
    rounds: int = 400,
    pairing: str = "rating",
    churn: bool = True,
    learning: bool = True,
    seed: int = 0,
) -> Experiment:
    """Simulate an online game's ladder under each model, and compare the ratings with the true skills.

    Args:
        models: Models or their specifications. The default is five variants of Elo.
        players: The number of active players, rounded down to an even number.
        rounds: The number of rounds, in each of which every player plays once.
        pairing: "rating" pairs players with similar ratings, and "random" pairs them at random.
        churn: Whether players quit, and are replaced by new ones.
        learning: Whether players improve with experience.
        seed: The random seed.

    Returns:
        A summary row per model. `details` has each player's final `skill`, `rating` and number of `games`.

    Raises:
        UserError: An argument is out of range, or a model does not forecast ratings.
    """
    require_choice("pairing", pairing, ("rating", "random"))
    check_sizes(seed, players // 2 * rounds, players=(12, players, 100_000), rounds=(1, rounds, 10_000))
    player_count = players // 2 * 2
    labelled_models = resolve_models(models, _DEFAULT_SPECS)
    # A user's model may not be picklable, so only built-in ones run in other processes.
    are_built_in = all(type(model) in BUILTIN_MODELS.values() for model in labelled_models.values())
    is_slow = rounds >= _MIN_PARALLEL_ROUNDS and sum(map(needs_tables, labelled_models.values())) > 1
    tasks = [
        partial(_simulate_ladder, model, player_count, rounds, pairing, churn, learning, seed)
        for model in labelled_models.values()
    ]
    job_count = -1 if are_built_in and is_slow else 1
    results = dict(zip(labelled_models, run_tasks(tasks, "Simulating", job_count), strict=True))
    table = pd.DataFrame([{"model": label, **summary} for label, (summary, _) in results.items()])
    details = pd.concat(
        [final.assign(model=label) for label, (_, final) in results.items()], ignore_index=True
    )
    notes = [
        f"Simulated: {player_count:,} players, {format_count(rounds, 'round')}, {pairing} pairing."
        " Error is the standard deviation of rating minus skill.",
        f"Retention is the fraction of new players who stay for {_RETENTION_GAMES} games."
        f" Drift is the mean rating minus {INITIAL_RATING}, and skill_gain is what it should be.",
        "The slopes are of rating on skill, in the weakest and the strongest third.",
    ]
    return Experiment(table, details, notes, partial(_plot_ratings, details))


def _plot_ratings(details: pd.DataFrame) -> "Figure":
    from backtests.plots.canvas import TEXT_COLOR, create_panels, get_line_style

    groups = dict(list(details.groupby("model", sort=False)))
    figure, panels = create_panels(
        "Rating against true skill (simulated)", list(groups), "True skill", "Rating"
    )
    for axes, group in zip(panels, groups.values(), strict=True):
        axes.scatter(
            group["skill"], group["rating"], s=4, alpha=0.5, linewidths=0, color=get_line_style(0)["color"]
        )
        axes.axline((INITIAL_RATING, INITIAL_RATING), slope=1, color=TEXT_COLOR, linewidth=0.8)
    return figure
