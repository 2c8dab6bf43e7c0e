"""How fast ratings converge to true strengths, after Blake Atkinson, "A Universal Ratings System"."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from backtests.walk_forward.protocols import clone_model
from backtests.walk_forward.stepping import compute_period_bounds, run_walk_forward
from leagues.progress import show_progress
from leagues.text import format_count
from predictor.lab.experiment import (
    INITIAL_RATING,
    Experiment,
    Models,
    build_games,
    check_sizes,
    resolve_models,
    simulate_wins,
    to_elo_scale,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STRENGTHS = np.array([1900, 1700, 1500, 1300, 1100])
_TOLERANCE = 50
"""A mean rating has converged once it is within this many points of the true strength."""
_DEFAULT_SPECS = {
    **{f"elo k={k}": f"elo:k={k},draw_rate=0" for k in (12, 24, 36)},
    "elo decaying k": "elo:k=50,k_decay=0.006931,draw_rate=0",
    "glicko": "glicko:c=0,period_days=0,draw_rate=0",
    "trueskill": "trueskill:draw_rate=0",
    "beta-elo": "beta-elo:draw_rate=0",
    "beta-elo squared": "beta-elo:form=squared,draw_rate=0",
}


def convergence(
    models: Models = None, *, repeats: int = 5_000, games_played: int = 250, seed: int = 0
) -> Experiment:
    """Measure how fast ratings converge to the true strengths of five simulated players.

    The strengths are from 1100 to 1900, and every rating starts at 1500. Random pairs play, and all models
    see the same games.

    Args:
        models: Models or their specifications. The default is eight, from Elo to Beta Elo.
        repeats: The number of Monte Carlo replications.
        games_played: The number of games in each replication.
        seed: The random seed.

    Returns:
        A summary row per model. `details` has each player's mean `rating` and its standard deviation,
        `spread`, after each number of games.

    Raises:
        UserError: A size or the seed is out of range, or a model does not forecast ratings.
    """
    check_sizes(
        seed, repeats * games_played, repeats=(2, repeats, 100_000), games_played=(1, games_played, 10_000)
    )
    rng = np.random.default_rng(seed)
    player_count = len(_STRENGTHS)
    step_count = games_played + 1
    first = rng.integers(0, player_count, step_count * repeats)
    second = (first + rng.integers(1, player_count, len(first))) % player_count
    step, repeat = np.divmod(np.arange(len(first)), repeats)
    names = pd.array(np.arange(player_count * repeats).astype(str), dtype="str")
    first_won = simulate_wins(_STRENGTHS[first], _STRENGTHS[second], rng)
    games = build_games(step, player_count * repeat + first, player_count * repeat + second, names, first_won)
    # Pairing is random, so the ratings in the forecasts of a step are an unbiased sample of all ratings.
    cells = pd.DataFrame(
        {"games": np.repeat(np.arange(step_count), player_count), "strength": np.tile(_STRENGTHS, step_count)}
    )
    cell_indices = (player_count * step[:, None] + np.column_stack([first, second])).ravel()
    counts = np.bincount(cell_indices, minlength=len(cells))
    curves = []
    labelled_models = resolve_models(models, _DEFAULT_SPECS)
    with show_progress("Simulating", len(labelled_models)) as advance, np.errstate(invalid="ignore"):
        for label, model in labelled_models.items():
            forecasts = run_walk_forward(clone_model(model), games, compute_period_bounds(games), label)
            ratings = to_elo_scale(model, forecasts).ravel()
            mean, mean_square = (
                np.bincount(cell_indices, ratings**power, len(cells)) / counts for power in (1, 2)
            )
            std = np.sqrt(np.maximum(mean_square - mean**2, 0))
            curves.append(pd.DataFrame({"model": label, **cells, "rating": mean, "spread": std}))
            advance(1)
    details = pd.concat(curves, ignore_index=True)
    notes = [
        f"Simulated: {format_count(repeats, 'repeat')} of {format_count(games_played, 'game')}"
        " among five players, so each plays two games in five.",
        "games_needed is when the best player's mean rating first comes"
        f" within {_TOLERANCE} of {_STRENGTHS[0]}. The other columns are after the last game.",
    ]
    return Experiment(
        pd.DataFrame(map(_summarize_curve, curves)), details, notes, partial(_plot_curves, details)
    )


def _summarize_curve(curve: pd.DataFrame) -> dict[str, object]:
    """Return one model's summary row. `error` is the root-mean-square error after the last game."""
    best = curve[curve["strength"] == _STRENGTHS[0]]
    last = curve[curve["games"] == curve["games"].max()]
    return {
        "model": curve["model"].iat[0],
        "games_needed": best["games"][best["rating"] >= _STRENGTHS[0] - _TOLERANCE].min(),
        "best_rating": best["rating"].iat[-1],
        "spread": last["spread"].mean(),
        "error": np.sqrt(((last["rating"] - last["strength"]) ** 2 + last["spread"] ** 2).mean()),
    }


def _plot_curves(details: pd.DataFrame) -> "Figure":
    from backtests.plots.canvas import TEXT_COLOR, add_legend, create_axes, get_line_style

    figure, axes = create_axes(
        "The best player's mean rating (simulated)", "Games among the five", "Rating", (6.4, 4.6)
    )
    curves = details[details["strength"] == _STRENGTHS[0]].groupby("model", sort=False)
    lines = {
        label: axes.plot(curve["games"], curve["rating"], **get_line_style(index))[0]
        for index, (label, curve) in enumerate(curves)
    }
    lines["true strength"] = axes.axhline(_STRENGTHS[0], color=TEXT_COLOR, linewidth=0.8)
    axes.set_ylim(bottom=INITIAL_RATING)
    add_legend(figure, lines)
    return figure
