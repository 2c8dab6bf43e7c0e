"""The settings that declare statistics, covariates and preseason priors, and the encoding of their values."""

import os
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from leagues.arrays import FloatArray, IntArray
from leagues.errors import format_suggestion
from leagues.loaders.priors import Priors, read_priors
from leagues.read_log import logger
from leagues.schema.columns import SIDES
from leagues.schema.declarations import find_columns
from leagues.teams import get_full_name, get_team_key
from leagues.text import format_count
from predictor.models.base.settings import (
    FrozenMapping,
    SettingValues,
    declare_mapping,
    declare_names,
    declare_number,
    declare_setting,
    parse_finite_number,
    parse_team_values,
)
from predictor.models.base.state import ModelState
from predictor.models.base.tuning_conditions import ODDS, TuningCondition
from predictor.models.kalman.priors import Prior
from predictor.models.kalman.records import NO_INDEX
from predictor.models.kalman.statistics import AVERAGES_PER_STATISTIC, BASE_REGRESSORS, HALF_LIFE_COUNT
from predictor.models.kernels.encoding import EncodedMatches
from predictor.models.kernels.records import Records

_AUXILIARY_STATISTICS = ("score", *BASE_REGRESSORS)
"""These count only in a match that has another statistic. On their own, the filter has already used them."""
_TRANSFORMS: dict[str, Callable[[FloatArray], FloatArray]] = {
    "": np.asarray,
    "root": np.sqrt,
    "log": np.log1p,
}
"""By the prefix of a statistic's name, as in "root xg". The concave ones reduce a blowout's influence."""
STARTER_PREFIX = "starter: "
"""Marks a key of the setting `weights` that applies to the starter's averages, not the team's."""
_MAX_LISTED_TEAMS = 40
_HAS_PRIORS = TuningCondition(lambda dataset: bool(dataset.settings["priors"]))


def _parse_weights(values: Sequence[float]) -> tuple[float, ...]:
    if len(values) != AVERAGES_PER_STATISTIC:
        raise ValueError(values)
    return tuple(map(parse_finite_number, values))


def _declare_weights(description: str) -> Mapping[str, Sequence[float]] | None:
    example = {"shots": [0.1] * HALF_LIFE_COUNT + [-0.1] * HALF_LIFE_COUNT}
    return declare_mapping(description, str(example), str, _parse_weights)


def _parse_priors(source: str | os.PathLike[str] | pd.DataFrame | Priors) -> FrozenMapping:
    """Return the priors as plain data, by kind, season and team, so that a saved model needs no file."""
    if isinstance(source, (str, os.PathLike, pd.DataFrame)):
        source = read_priors(source)
    priors = {}
    try:
        for kind, seasons in source.items():
            if kind not in ("wins", "rating"):
                raise ValueError(kind)
            priors[kind] = FrozenMapping(
                {int(year): parse_team_values(teams) for year, teams in seasons.items()}
            )
    except (AttributeError, TypeError, ValueError, OverflowError):
        raise ValueError("a file or a DataFrame with season, team, and wins or rating") from None
    return FrozenMapping(priors)


class DeclarationSettings:
    """Statistics, covariates and preseason priors."""

    covariates: str | Sequence[str] | None = declare_names("Your columns that are known before a match")
    evidence: str | Sequence[str] | None = declare_names(
        "Your post-match statistics, each in the columns home_NAME and away_NAME"
    )
    weights: Mapping[str, Sequence[float]] | None = _declare_weights(
        "Regression coefficients of the moving averages of the standard statistics"
    )
    priced_weights: Mapping[str, Sequence[float]] | None = _declare_weights(
        "`weights` for a team with odds on its recent matches"
    )
    statistics_break: float | None = declare_number(
        8, "Decay of the statistics' moving averages between seasons, in matches", 0, 1000
    )
    priors: str | os.PathLike[str] | pd.DataFrame | Priors | None = declare_setting(
        FrozenMapping(), "A file of each team's preseason win total or rating", _parse_priors
    )
    prior_weight: float | None = declare_number(
        0.6,
        "Shrinkage of a team's strength toward its preseason prior, from 0 to 1",
        0,
        1,
        (0, 1),
        _HAS_PRIORS,
    )
    priced_prior_weight: float | None = declare_number(
        0.6, "`prior_weight` for a team with odds on its recent matches", 0, 1, (0, 1), _HAS_PRIORS & ODDS
    )
    prior_noise: float | None = declare_number(
        0.15, "Standard deviation of a preseason prior's error", 0, 10, (0.02, 0.5), _HAS_PRIORS
    )
    wins_slope: float | None = declare_number(
        1.2, "Strength of a team whose win total is twice the mean", 0, 10, (0.5, 2), _HAS_PRIORS
    )


def list_preset_statistics(settings: SettingValues) -> list[str]:
    """Return the statistics that have weights in `settings`, in the order in which they are residualised."""
    keys = [*settings["weights"], *settings["priced_weights"]]
    return list(dict.fromkeys(key.removeprefix(STARTER_PREFIX) for key in keys))


def list_statistics(settings: SettingValues) -> list[str]:
    """Return the statistics that have weights in `settings`, followed by the user's."""
    return list(dict.fromkeys([*list_preset_statistics(settings), *settings["evidence"]]))


def encode_statistics(matches: pd.DataFrame, settings: SettingValues) -> FloatArray:
    """Return the values of `list_statistics`, with shape (match, side, statistic), or no rows if none."""
    preset_statistics = list_preset_statistics(settings)
    statistics = list_statistics(settings)
    pairs = {}
    for index, statistic in enumerate(statistics):
        prefix, _, name = statistic.rpartition(" ") if statistic in preset_statistics else ("", "", statistic)
        if prefix in _TRANSFORMS and all(f"{side}_{name}" in matches for side in SIDES):
            with np.errstate(invalid="ignore", divide="ignore"):
                pairs[index] = _TRANSFORMS[prefix](_to_floats(matches, [f"{side}_{name}" for side in SIDES]))
    auxiliary = [index for index, name in enumerate(preset_statistics) if name in _AUXILIARY_STATISTICS]
    primary = [index for index in pairs if index not in auxiliary]
    if not primary:
        return np.empty((0, 2, len(statistics)))
    values = np.full((len(matches), 2, len(statistics)), np.nan)
    for index, pair in pairs.items():
        is_complete = np.isfinite(pair[:, 0] + pair[:, 1])  # Half a pair would favour one side.
        values[:, :, index] = np.where(is_complete[:, None], pair, np.nan)
    preset_primary = [index for index in primary if index < len(preset_statistics)]
    lacks_primary = np.isnan(values[:, 0, preset_primary]).all(axis=1)
    for index in auxiliary:
        if index not in pairs:
            values[:, :, index] = 0.0  # A placeholder: the recursion computes a base regressor.
        values[lacks_primary, :, index] = np.nan
    return values


def _to_floats(matches: pd.DataFrame, columns: list[str]) -> FloatArray:
    return np.array([matches[name].to_numpy(dtype=float, na_value=np.nan) for name in columns]).T


def encode_covariates(matches: pd.DataFrame, covariates: Sequence[str]) -> FloatArray:
    """Return each covariate's contrast and total, with shape (match, covariate, 2). NaN is unknown."""
    encoded = np.full((len(matches), len(covariates), 2), np.nan)
    for index, name in enumerate(covariates):
        columns = find_columns(name, matches)
        values = _to_floats(matches, columns)
        if len(columns) == 2:
            encoded[:, index] = np.column_stack([values[:, 0] - values[:, 1], values.sum(axis=1)])
        elif columns:
            encoded[:, index] = np.column_stack([np.where(matches["neutral"], np.nan, values[:, 0]), values])
    return np.where(np.isfinite(encoded), encoded, np.nan)


def encode_priors(state: ModelState, games: EncodedMatches) -> tuple[Records[Prior], IntArray]:
    """Encode the setting `priors`.

    Returns:
        The records, and for each match and side the index of its prior for that season, or `NO_INDEX`.
    """
    rows: list[tuple[int, str, float, bool, int, int]] = []
    for kind, seasons in state.settings["priors"].items():
        for season, values in seasons.items():
            start = len(rows)
            for team, value in values.items():
                rows.append((season, team, value, kind == "wins", start, start + len(values)))
    priors = Prior.create_array(len(rows))
    if not rows:
        return priors, np.full((len(games.home), 2), NO_INDEX)
    table = pd.DataFrame(rows, columns=["season", "name", "value", "is_wins", "season_start", "season_stop"])
    table["team"] = state.find_team_indices(table["name"])
    for name in Prior.dtype.names or ():
        priors[name] = table[name]
    indices = table.reset_index().drop_duplicates(["season", "team"]).set_index(["season", "team"])["index"]
    keys = [
        pd.MultiIndex.from_arrays([games.season, teams.astype(np.int64)])
        for teams in (games.home, games.away)
    ]
    return priors, np.column_stack([indices.reindex(key, fill_value=NO_INDEX) for key in keys])


def warn_about_unused_priors(priors: Priors, matches: pd.DataFrame) -> None:
    """Warn if the `priors` cover none of the seasons of `matches`, or name a team that is not in them."""
    if not priors or matches.empty:
        return
    sport = matches["sport"].iat[0]
    known = {get_team_key(name, sport): name for side in SIDES for name in matches[side].unique()}
    first_season, last_season = matches["season"].min(), matches["season"].max() + 1
    listed: set[str] = set()
    for seasons in priors.values():
        for season, values in seasons.items():
            if first_season <= season <= last_season:
                listed.update(values)
    unmatched = sorted(name for name in listed if get_team_key(name, sport) not in known)
    if not listed:
        logger.warning(
            "The priors are for none of these seasons. A season is named by the year in which it starts."
        )
    elif unmatched:
        spellings = [*known.values(), *(get_full_name(name, sport) for name in known.values())]
        logger.warning("%s", _describe_unmatched_teams(unmatched, list(dict.fromkeys(spellings))))


def _describe_unmatched_teams(unmatched: list[str], known: list[str]) -> str:
    subject = format_count(len(unmatched), "team in the priors is", "teams in the priors are")
    names = []
    for name in unmatched[:_MAX_LISTED_TEAMS]:
        suggestion = format_suggestion(name, known).strip()
        names.append(f"{name!r} ({suggestion})" if suggestion else repr(name))
    remainder = f" and {len(unmatched) - len(names):,} more" if len(unmatched) > len(names) else ""
    return f"{subject} in no match so far: {', '.join(names)}{remainder}."
