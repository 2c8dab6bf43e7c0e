"""Reading of external forecasts: in this package's layout, in FiveThirtyEight's, or with similar headers."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from leagues import providers
from leagues.arrays import FloatArray
from leagues.catalog import find_league
from leagues.errors import DataError
from leagues.io import cells, files
from leagues.io.sheet import Options, Sheet, normalize_header
from leagues.loaders.files import Source
from leagues.merging.matches import build_match_table
from leagues.read_log import ReadLog
from leagues.schema.columns import OUTCOMES
from leagues.sports import GENERIC, SOCCER, SPORTS, Sport
from leagues.synthetic.league import SIMULATED_LEAGUE
from leagues.user_files import reader
from leagues.user_files.headers import suggest_column
from leagues.user_files.vocabulary import combine_tokens

_PROBABILITY_TOKENS = ("p", "prob", "probability")
_PROBABILITY_KEYS = {
    "p_home": combine_tokens(("home", "h", "1", "homewin"), _PROBABILITY_TOKENS),
    "p_draw": combine_tokens(("draw", "d", "x", "tie"), _PROBABILITY_TOKENS),
    "p_away": combine_tokens(("away", "a", "2", "awaywin"), _PROBABILITY_TOKENS),
}
_ROUNDING_TOLERANCE = 0.021


def read_forecasts(source: Source, options: Options) -> pd.DataFrame:
    """Return a match table in the file's order, with `model`, the three `p_` and the three `market_` columns.

    Raises:
        DataError: The probabilities are missing or do not sum to 1, or the matches cannot be read.
    """
    table = _parse_forecasts(source, options)
    options.notes.report()
    return table


def read_forecast_days(source: Source, options: Options) -> pd.Series:
    """Return the date of each forecast in `source`. Only `read_forecasts` reports repairs."""
    return _parse_forecasts(source, replace(options, notes=ReadLog()))["date"]


def _parse_forecasts(source: Source, options: Options) -> pd.DataFrame:
    sheet = _open_forecast_sheet(source)
    default_model = "forecast" if isinstance(source, pd.DataFrame) else Path(source).stem
    indices = [
        sheet.find_column(*([normalize_header(header)] if (header := options.columns.get(field)) else keys))
        for field, keys in _PROBABILITY_KEYS.items()
    ]
    if indices[0] is None:
        models = [name for name in ("elo", "qbelo") if sheet.has(f"{name}prob1")]
        indices_by_model = {f"538 {name}": [sheet.find_column(f"{name}prob1"), None, None] for name in models}
    else:
        indices_by_model = {default_model: indices}
        # The match reader would take the header P1 for a player.
        sheet.keys = [f"probability {i}" if i in indices else key for i, key in enumerate(sheet.keys)]
    if not indices_by_model:
        raise DataError(
            f"{sheet.name}: the column 'p_home' is missing. Name it with ", suggest_column("p_home"), "."
        )
    columns = {field: header for field, header in options.columns.items() if not field.startswith("p_")}
    options = replace(options, columns=columns)
    if sheet.has("prob1outcome"):
        won, tied, lost = (
            sheet.parse_numbers(sheet.find_column(f"prob{x}outcome")) for x in ("1", "tie", "2")
        )
        outcomes = np.where((tied == 1) | (won == lost), 0.5, won)
        sheet = Sheet(sheet.name, [*sheet.header, "result"], [*sheet.columns, outcomes], sheet.rows)
    batch = providers.read_part(sheet, options) if sheet.has("score1") else reader.read(sheet, options)
    batch.columns.pop("winner_first", None)
    if not batch.sport.is_known and not options.sport and "league" in batch.columns:
        batch.sport = _infer_league_sport(batch.columns["league"].categories)
    table = build_match_table([batch], {}, options.notes, as_given=True)
    market = _read_probabilities(sheet, [sheet.find_column(f"market{outcome}") for outcome in OUTCOMES])
    table = table.assign(**{f"market_{outcome}": row for outcome, row in zip(OUTCOMES, market, strict=True)})
    model_index = sheet.find_column("model", "forecaster")
    parts = []
    for model, model_indices in indices_by_model.items():
        probabilities = _read_probabilities(sheet, model_indices)
        part = table.assign(model=model, **dict(zip(_PROBABILITY_KEYS, probabilities, strict=True)))
        if model_index is not None:
            part["model"] = np.asarray(
                sheet.parse_labels(model_index, lambda x: cells.parse_team_name(x) or default_model)
            )
        parts.append(part)
    return pd.concat(parts, ignore_index=True)


def _open_forecast_sheet(source: Source) -> Sheet:
    sheets = files.open_sheets(source, providers.KNOWN_HEADERS.union(*_PROBABILITY_KEYS.values()))
    candidates = [sheet for sheet in sheets if sheet.find_column(*_PROBABILITY_KEYS["p_home"]) is not None]
    if len(candidates) > 1:
        raise DataError(f"{source}: several sheets hold forecasts. Put them on one.")
    return (candidates or sheets)[0]


def _infer_league_sport(league_names: Iterable[str]) -> Sport:
    """Return the sport that all these leagues share, or else the generic sport."""
    sports_by_name = {SIMULATED_LEAGUE: SOCCER, **SPORTS}
    names = {league.sport if (league := find_league(name)) else name for name in league_names}
    sports = {sports_by_name.get(name, GENERIC) for name in names}
    return sports.pop() if len(sports) == 1 else GENERIC


def _read_probabilities(sheet: Sheet, indices: list[int | None]) -> FloatArray:
    """Return the normalised home, draw and away probabilities, with shape (3, matches).

    Percentages and rounding errors are accepted. A missing draw is 0, and an absent away is the rest.
    """
    probabilities = np.array([_read_probability_column(sheet, index) for index in indices])
    is_given = ~np.isnan(probabilities).all(axis=0)
    if not is_given.any():
        return probabilities
    if np.median(np.nansum(probabilities, axis=0)[is_given]) > 2:
        probabilities /= 100
    probabilities[1] = np.nan_to_num(probabilities[1])
    if indices[2] is None:
        probabilities[2] = 1 - probabilities[0] - probabilities[1]
    totals = probabilities.sum(axis=0)
    is_invalid = is_given & ~(
        (probabilities >= -1e-12).all(axis=0) & (abs(totals - 1) <= _ROUNDING_TOLERANCE)
    )
    values = ", ".join(f"{value:g}" for value in probabilities[:, is_invalid.argmax()])
    sheet.check_rows(
        is_invalid, f"the probabilities of home, draw and away must sum to 1, and they are {values}"
    )
    return probabilities.clip(0) / totals


def _read_probability_column(sheet: Sheet, index: int | None) -> FloatArray:
    if index is None or sheet.columns[index].dtype.kind in "iuf":
        return sheet.parse_numbers(index)
    return sheet.parse_column(
        index, lambda x: cells.parse_number(x.replace("%", "")) / (100 if "%" in x else 1)
    )
