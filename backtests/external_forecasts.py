"""`score`: evaluation of forecasts that were made elsewhere."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from backtests.betting.weight_estimation import ForecastHistory
from backtests.metrics.fingerprint import RunInputs
from backtests.results import MatchResult
from backtests.walk_forward.protocols import MARKET_COLUMNS, PROBABILITY_COLUMNS
from backtests.walk_forward.window import select_scored_rows
from leagues import as_matches, is_played
from leagues.arrays import BoolArray, IntArray
from leagues.diagnostics import Argument
from leagues.errors import DataError, UserError, require_choice
from leagues.loaders.files import build_read_options
from leagues.loaders.forecasts import read_forecasts
from leagues.odds import OVERROUND_METHODS
from leagues.schema.columns import swap_sides
from leagues.schema.metadata import get_metadata
from leagues.sports import Draws, get_table_sport
from leagues.teams import build_alias_map, get_team_key
from leagues.text import format_count

_SCORE_FORECAST_COLUMNS = [
    *("expected_home", "expected_away", "rho", "margin_deviation", "total_deviation"),
    *(f"{name}_reg" for name in PROBABILITY_COLUMNS),
]


def score(
    forecasts: str | os.PathLike[str] | pd.DataFrame,
    matches: pd.DataFrame | None = None,
    *,
    models: Iterable[str] | None = None,
    margin: str = "power",
    sport: str | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
    **window: Any,
) -> MatchResult:
    """Score existing forecasts. Models are compared on the matches that they all forecast.

    Args:
        forecasts: A file or a table of forecasts.
        matches: A match table that supplies the results and odds.
        models: The models in `forecasts` to score. By default it is all of them.
        margin: The method that removes the bookmakers' overround.
        sport: As for `leagues.read`.
        columns: As for `leagues.read`.
        date_order: As for `leagues.read`.
        **window: `season`, `start`, `end` and `league`, as for `run`.

    Returns:
        The forecasts with their scores.

    Raises:
        DataError: The forecasts are malformed, duplicated or give conflicting outcomes.
        UserError: None of them can be scored.
    """
    require_choice("margin method", margin, OVERROUND_METHODS)
    if matches is not None:
        matches = as_matches(matches)
        if not sport and len(matches):
            sport = get_table_sport(matches).name
    table = read_forecasts(forecasts, build_read_options(sport, columns, date_order))
    notes = ["These forecasts were made elsewhere, so nothing here shows that they preceded the results."]
    for name in table.columns.intersection(_SCORE_FORECAST_COLUMNS):
        numbers = pd.to_numeric(table[name], errors="coerce")
        invalid = table[name][numbers.isna()].dropna()
        if len(invalid):
            raise DataError(f"The forecasts' column {name!r} holds {invalid.iat[0]!r}. Give numbers.")
        table[name] = numbers
    if matches is not None:
        table = _join_matches(table, matches, notes)
    models = list(models or ())
    for name in models:
        require_choice("model", name, table["model"].unique())
    table = (table[table["model"].isin(models)] if models else table).sort_values("date", kind="stable")
    is_scorable = is_played(table) & table["p_home"].notna().to_numpy()
    in_window = select_scored_rows(table, **window)
    if not is_scorable[in_window].any():
        raise UserError("None of these forecasts has an outcome yet. Add one, or name a source of results.")
    notes += _describe_dropped(
        is_scorable[in_window],
        "row without an outcome or a forecast",
        "rows without an outcome or a forecast",
    )
    return _build_result(table[in_window & is_scorable], table[is_scorable], margin, notes)


def _describe_dropped(is_kept: BoolArray, singular: str, plural: str) -> list[str]:
    count = (~is_kept).sum()
    return [f"{format_count(count, f'{singular} is', f'{plural} are')} left out."] if count else []


def _get_forecast_columns(table: pd.DataFrame) -> list[str]:
    """Return the outcome probabilities' columns, and any that forecast the scores."""
    return [*PROBABILITY_COLUMNS, *table.columns.intersection(_SCORE_FORECAST_COLUMNS)]


def _get_label(model: str) -> str:
    return "market (file)" if model == "market" else model


def _build_match_keys(
    table: pd.DataFrame, *group_columns: str, aliases: Mapping[str, str] | None = None
) -> tuple[pd.MultiIndex, BoolArray]:
    """Return a key for each row that ignores the order of the teams, and whether the home team sorts first.

    Two meetings on one day are numbered, separately for each value of `group_columns`. `aliases` maps the
    keys of other spellings to their teams' keys.
    """
    teams = {*table["home"].unique(), *table["away"].unique()}
    team_keys = {team: get_team_key(team, table["sport"].iat[0]) for team in teams}
    if aliases:
        team_keys = {team: aliases.get(key, key) for team, key in team_keys.items()}
    home, away = (table[side].map(team_keys).astype("str") for side in ("home", "away"))
    keys = [table["date"], home.where(home < away, away), away.where(home < away, home)]
    game_numbers = table.groupby([*keys, *(table[name] for name in group_columns)]).cumcount()
    return pd.MultiIndex.from_arrays([*keys, game_numbers]), (home < away).to_numpy()


def _align_rows(table: pd.DataFrame) -> tuple[pd.DataFrame, IntArray, IntArray]:
    """Order the teams of each row as in the first row of its match.

    Returns:
        The aligned table, each row's match id, and the index of each match's first row.
    """
    keys, is_home_first = _build_match_keys(table, "model")
    match_ids = pd.factorize(keys)[0]
    first_rows = np.unique(match_ids, return_index=True)[1]
    return swap_sides(table, is_home_first != is_home_first[first_rows[match_ids]]), match_ids, first_rows


def _build_history(table: pd.DataFrame) -> ForecastHistory:
    """Return all the forecasts on file, scored or not, from which the blend weights are estimated."""
    table, match_ids, first_rows = _align_rows(table)

    def get_forecasts(label: str, match_mask: BoolArray, early: bool) -> pd.DataFrame:
        rows = (table["model"].map(_get_label) == label).to_numpy() & match_mask[match_ids]
        return table.loc[rows, _get_forecast_columns(table)].set_axis(match_ids[rows]).sort_index()

    return ForecastHistory(table.iloc[first_rows].reset_index(drop=True), get_forecasts)


def _join_matches(table: pd.DataFrame, matches: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return the row of `matches` for each forecast in `table`, with the forecast's columns added."""
    aliases = build_alias_map(get_metadata(matches).aliases, get_table_sport(table))
    forecast_keys, forecast_orientation = _build_match_keys(table, "model", aliases=aliases)
    match_keys, match_orientation = _build_match_keys(matches, aliases=aliases)
    rows = match_keys.get_indexer(forecast_keys)
    is_found = rows >= 0
    if not is_found.any():
        raise UserError("None of the forecasts is of a match in the sources. Check their dates and teams.")
    notes += _describe_dropped(
        is_found, "forecast of a match that the sources lack", "forecasts of matches that the sources lack"
    )
    forecasts = table[["model", *_get_forecast_columns(table), *MARKET_COLUMNS]]
    forecasts = swap_sides(forecasts, forecast_orientation != match_orientation[rows])[is_found]
    return matches.iloc[rows[is_found]].reset_index(drop=True).assign(**forecasts.reset_index(drop=True))


def _infer_two_way(p_draw: pd.Series) -> bool | None:
    """Return whether the forecasts are of a sport without draws, or None if they do not show it."""
    if not p_draw.any():
        return True
    return False if p_draw.median() > 0.05 else None


def _build_result(table: pd.DataFrame, history: pd.DataFrame, margin: str, notes: list[str]) -> MatchResult:
    sport = get_table_sport(table)
    is_repeat = _build_match_keys(table, "model")[0].get_level_values(-1) > 0
    if sport.is_known and is_repeat.any():
        row = table[is_repeat].iloc[0]
        raise DataError(
            f"{row.model} has two forecasts of {row.home} v {row.away} on {row.date:%Y-%m-%d}. Keep one."
        )
    table, match_ids, first_rows = _align_rows(table)
    margin_signs = np.sign(table["home_score"] - table["away_score"]).to_numpy()
    is_conflicting = margin_signs != margin_signs[first_rows[match_ids]]
    if is_conflicting.any():
        row = table[is_conflicting].iloc[0]
        raise DataError(
            f"The rows of {row.home} v {row.away} on {row.date:%Y-%m-%d} give different outcomes."
        )
    is_common = np.bincount(match_ids)[match_ids] == table["model"].nunique()
    if not is_common.any():
        raise UserError("These models forecast no match in common. Choose one with ", Argument("models"), ".")
    notes += _describe_dropped(
        is_common,
        "forecast of a match that another model lacks",
        "forecasts of matches that another model lacks",
    )
    table = table[is_common].iloc[np.argsort(match_ids[is_common], kind="stable")]
    groups = {str(name): rows.reset_index(drop=True) for name, rows in table.groupby("model", sort=False)}
    first_group = next(iter(groups.values()))
    result = MatchResult(
        first_group.drop(columns=["model", *_get_forecast_columns(table), *MARKET_COLUMNS]),
        {_get_label(model): rows[_get_forecast_columns(table)] for model, rows in groups.items()},
        margin,
        notes,
        {"margin": margin},
        given_two_way=_infer_two_way(table["p_draw"]) if sport.draws is Draws.UNKNOWN else None,
        given_market=first_group[MARKET_COLUMNS].to_numpy(dtype=float),
        past=_build_history(history),
        inputs=RunInputs(history),
    )
    if not result.scored.any():
        raise UserError("Every one of these matches is a tie, which a two-way sport does not score.")
    return result
