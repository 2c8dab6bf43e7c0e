"""A synthetic soccer league with known true strengths. Strengths and their noise are in log goals."""

from typing import Any

import numpy as np
import pandas as pd

from leagues.arrays import FloatArray, IntArray
from leagues.errors import UserError
from leagues.io.sheet import Options
from leagues.markets import settle
from leagues.merging.matches import build_match_table
from leagues.odds import add_margin
from leagues.providers import read_frame
from leagues.schema.prices import OddsColumns
from leagues.sports import SOCCER

SIMULATED_LEAGUE = "simulated"
_COLOURS = ("Amber", "Azure", "Coral", "Indigo", "Jade")
_BIRDS = ("Herons", "Kestrels", "Magpies", "Swifts")
_BASE_LOG_RATE = 0.15
_HOME_ADVANTAGE = 0.25
_INITIAL_STD = 0.2
_WEEKLY_NOISE_STD = 0.015
_SEASON_CARRYOVER = 0.9
_FORM_AR_COEFFICIENT = 0.85
_CLOSING_ERROR_STD = 0.04
_EARLY_EXTRA_ERROR_STD = 0.05
_OVERROUND = 0.05
_GOALS_PER_SHOT_ON_TARGET = 0.31
_MAX_GOALS = 29
_TOTAL_LINES = np.array([2.5])
_HANDICAP_LINES = np.arange(-4, 4.25, 0.25)


def simulate_league(
    seed: int = 0,
    *,
    teams: int = 20,
    seasons: int = 7,
    first_season: int = 2019,
    rounds_to_play: int = 10,
    form: float = 0.12,
) -> pd.DataFrame:
    """Simulate double round robins with Poisson goals, shots, and odds from noisy true scoring rates.

    Attack and defence are random walks, plus a shared AR(1) form. Matches have pre-closing and closing odds
    on the result, the total and the handicap.

    Args:
        seed: The random seed.
        teams: The number of teams, which must be even.
        seasons: The number of seasons.
        first_season: The year in which the first season starts.
        rounds_to_play: The number of final rounds without a result. Only the first of them has odds.
        form: The stationary standard deviation of form, which lasts some weeks, in log goals.

    Returns:
        A match table. `home_true_strength` and `away_true_strength` are attack plus defence in log goals,
        relative to the league's mean.

    Raises:
        UserError: `teams` is odd or under 2, or `seasons` is under 1.
    """
    if teams < 2 or teams % 2 or seasons < 1:
        raise UserError(
            f"teams must be even and at least 2, and seasons at least 1, not {teams=} and {seasons=}."
        )
    rng = np.random.default_rng(seed)
    rounds = _build_double_round_robin(teams)
    strength = rng.normal(0, _INITIAL_STD, (2, teams))  # Attack and defence.
    dates, round_sides, round_strengths = [], [], []
    team_form = np.zeros(teams)
    for season in range(first_season, first_season + seasons):
        start_date = np.busday_offset(f"{season}-08-10", 0, "forward", weekmask="Sat")
        permutation = rng.permutation(teams)
        for index, pairs in enumerate(rounds):
            strength = strength + rng.normal(0, _WEEKLY_NOISE_STD, strength.shape)
            strength -= strength.mean(axis=1, keepdims=True)
            day_offsets = int(index * min(7, 280 / len(rounds))) + np.arange(teams // 2) % 2
            dates.append(start_date + day_offsets.astype("m8[D]"))
            round_sides.append(permutation[pairs])
            innovation = rng.normal(0, form * np.sqrt(1 - _FORM_AR_COEFFICIENT**2), teams)
            team_form = _FORM_AR_COEFFICIENT * team_form + innovation
            round_strengths.append((strength + (team_form - team_form.mean()) / 2)[:, permutation[pairs]])
        strength = _SEASON_CARRYOVER * strength + rng.normal(0, _INITIAL_STD * 0.3, strength.shape)
    # From here on, arrays have shape (side, match).
    sides = np.concatenate(round_sides, axis=1)
    attack, defence = np.concatenate(round_strengths, axis=2)
    log_rates = _BASE_LOG_RATE + attack - defence[::-1] + [[_HOME_ADVANTAGE], [0]]
    names = [f"{colour} {bird}" for bird in _BIRDS for colour in _COLOURS]
    names += [f"Club {number}" for number in range(len(names) + 1, teams + 1)]
    rounds_left = np.repeat(np.arange(len(dates))[::-1], teams // 2)
    columns: dict[str, Any] = {
        "date": np.concatenate(dates),
        "league": SIMULATED_LEAGUE,
        "season": np.repeat(np.arange(seasons) + first_season, len(rounds) * teams // 2),
        "round": np.tile(np.repeat(np.arange(len(rounds)) + 1, teams // 2), seasons),
    }
    statistics = _sample_statistics(np.exp(log_rates), rng)
    for row, side in enumerate(("home", "away")):
        columns[side] = np.array(names)[sides[row]]
        for name, values in statistics.items():
            columns[f"{side}_{name}"] = np.where(rounds_left < rounds_to_play, np.nan, values[row])
        columns[f"{side}_true_strength"] = (attack + defence)[row]
    closing_log_rates = log_rates + rng.normal(0, _CLOSING_ERROR_STD, log_rates.shape)
    early_log_rates = closing_log_rates + rng.normal(0, _EARLY_EXTRA_ERROR_STD, log_rates.shape)
    odds = _compute_odds(np.exp(closing_log_rates), early=False) | _compute_odds(
        np.exp(early_log_rates), early=True
    )
    columns |= {
        name: np.where(rounds_left >= rounds_to_play - 1, values, np.nan) for name, values in odds.items()
    }
    options = Options(SOCCER)
    return build_match_table([read_frame(pd.DataFrame(columns), options)], {}, options.notes)


def describe_simulated_data(matches: pd.DataFrame) -> list[str]:
    """Return the note that must accompany any metric from `matches`, if they are simulated."""
    if (matches["league"] == SIMULATED_LEAGUE).any():
        return ["This league is simulated: the metrics say nothing about real matches."]
    return []


def _build_double_round_robin(team_count: int) -> IntArray:
    """Return home and away team indices, shape (round, 2, match), by the circle method."""
    rounds = []
    for index in range(team_count - 1):
        circle = np.append(np.roll(np.arange(team_count - 1), index), team_count - 1)
        pairs = np.array([circle[: team_count // 2], circle[: team_count // 2 - 1 : -1]])
        rounds.append(pairs[::-1] if index % 2 else pairs)
    return np.concatenate([rounds, np.array(rounds)[:, ::-1]])


def _sample_statistics(rates: FloatArray, rng: np.random.Generator) -> dict[str, IntArray]:
    """Sample shots, and goals as a binomial thinning of the shots on target, so that goals are Poisson."""
    on_target = rng.poisson(rates / _GOALS_PER_SHOT_ON_TARGET)
    shots = on_target + rng.poisson(6 * np.sqrt(rates))
    goals = rng.binomial(on_target, _GOALS_PER_SHOT_ON_TARGET)
    return {"score": goals, "shots": shots, "shots_on_target": on_target}


def _compute_odds(rates: FloatArray, *, early: bool) -> dict[str, FloatArray]:
    """Return the odds and line columns of a bookmaker who assumes independent Poisson goals at `rates`."""
    home_pmf, away_pmf = _compute_poisson_pmf(rates)
    goals = np.arange(_MAX_GOALS + 1)
    margins = np.arange(-_MAX_GOALS, _MAX_GOALS + 1)
    margin_pmf = np.zeros((len(home_pmf), len(margins)))
    for away_goals in goals:
        margin_pmf[:, _MAX_GOALS + goals - away_goals] += home_pmf * away_pmf[:, [away_goals]]
    home_covers = settle("handicap", "home", _HANDICAP_LINES[:, None], margins.clip(0), (-margins).clip(0))
    overs = settle("total", "over", _TOTAL_LINES[:, None], goals, 0)

    p_result = margin_pmf @ np.column_stack([margins > 0, margins == 0, margins < 0])
    columns = _to_odds_columns(OddsColumns("result", early=early), p_result)
    for market, lines, pmf, (won, lost) in (
        ("total", _TOTAL_LINES, _compute_poisson_pmf(rates.sum(axis=0)), overs),
        ("handicap", _HANDICAP_LINES, margin_pmf, home_covers),
    ):
        names = OddsColumns(market, early=early)
        p_by_line = (pmf @ won.T) / (pmf @ (won + lost).T)  # Conditional on no push.
        main_line = abs(p_by_line - 0.5).argmin(axis=1)
        p_first = p_by_line[np.arange(len(pmf)), main_line]
        columns |= _to_odds_columns(names, np.column_stack([p_first, 1 - p_first]))
        columns[str(names.line)] = lines[main_line]
    return columns


def _to_odds_columns(names: OddsColumns, probabilities: FloatArray) -> dict[str, FloatArray]:
    return dict(zip(names.prices, add_margin(probabilities, _OVERROUND).round(2).clip(1.01).T, strict=True))


def _compute_poisson_pmf(rates: FloatArray) -> FloatArray:
    """Return P(k goals) for k up to `_MAX_GOALS` on a new last axis, by P(k) = P(k - 1) * rate / k."""
    ratios = np.concatenate(
        [np.ones((*rates.shape, 1)), rates[..., None] / np.arange(1, _MAX_GOALS + 1)], axis=-1
    )
    return np.exp(-rates)[..., None] * ratios.cumprod(axis=-1)
