"""Declarations of user columns. Each is hidden from models until declared as a covariate or a statistic.

A covariate is known before its match, and a statistic after it. Declarations are part of the table's
metadata, so they survive slicing, copying and Parquet.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import pandas as pd

from leagues.diagnostics import Argument
from leagues.errors import UserError, format_suggestion
from leagues.schema import contests
from leagues.schema.columns import COLUMNS, SIDES, Column, Known
from leagues.schema.leakage import check_target_leakage
from leagues.schema.metadata import get_metadata, with_metadata
from leagues.schema.prices import parse_odds_column

KNOWN_BEFORE = "known_before"
STATISTICS = "statistics"
_DECLARED_COLUMNS = {
    KNOWN_BEFORE: Column("number", Known.BEFORE),
    STATISTICS: Column("number", Known.AFTER, "stats"),
}
"""The schema of a declared column, by its field of `TableMetadata`."""

Names = str | Collection[str]


class UserColumns(NamedTuple):
    """The names of the user's covariates and post-match statistics that a model reads."""

    known_before: tuple[str, ...] = ()
    statistics: tuple[str, ...] = ()


def as_names(names: Names | None) -> list[str]:
    """Return one name or several as a list without duplicates."""
    return list(dict.fromkeys([names] if isinstance(names, str) else names or ()))


def get_side_columns(name: str) -> list[str]:
    """Return `home_NAME` and `away_NAME`."""
    return [f"{side}_{name}" for side in SIDES]


def find_columns(name: str, table: pd.DataFrame) -> list[str]:
    """Return the home and away columns of `name` if `table` has both, else its single column, else []."""
    if all(column in table for column in get_side_columns(name)):
        return get_side_columns(name)
    return [name] if name in table else []


def _get_declared_names(table: pd.DataFrame, kind: str) -> list[str]:
    return list(getattr(get_metadata(table), kind))


def get_user_columns(table: pd.DataFrame) -> dict[str, Column]:
    """Return the schema of each declared column that `table` has."""
    return {
        column: schema
        for kind, schema in _DECLARED_COLUMNS.items()
        for name in _get_declared_names(table, kind)
        for column in find_columns(name, table)
    }


def get_covariate_columns(table: pd.DataFrame) -> list[str]:
    """Return the user columns of `table` that are declared as known before a match."""
    declared = get_user_columns(table)
    return [name for name in declared if declared[name].known is Known.BEFORE and name not in COLUMNS]


def add_declarations(table: pd.DataFrame, kind: str, names: Iterable[str]) -> pd.DataFrame:
    """Return `table` with `names` declared as `kind` ("known_before" or "statistics"), without validation."""
    declared = _get_declared_names(table, kind)
    combined = as_names([*declared, *names])
    return table if combined == declared else with_metadata(table, **{kind: combined})


def copy_declarations(table: pd.DataFrame, source: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with the declarations of `source` added."""
    for kind in _DECLARED_COLUMNS:
        table = add_declarations(table, kind, _get_declared_names(source, kind))
    return table


def with_as_of(fixtures: pd.DataFrame, day: pd.Timestamp) -> pd.DataFrame:
    """Return `fixtures` marked as being forecast on `day`, which bounds a model's forecast horizon."""
    return with_metadata(fixtures, forecast_as_of=f"{day:%Y-%m-%d}")


def with_zero_horizon(fixtures: pd.DataFrame) -> pd.DataFrame:
    """Return `fixtures` marked so that each is forecast at current strengths, as a team's next match is."""
    return with_as_of(fixtures, fixtures["date"].max()) if len(fixtures) else fixtures


def declare(table: pd.DataFrame, known_before: Names = (), statistics: Names = ()) -> pd.DataFrame:
    """Declare columns of your own, so that models may read them.

    Args:
        table: A match table.
        known_before: Covariates that a forecast may see. Each is a column, or a pair `home_NAME` and
            `away_NAME`.
        statistics: Pairs of columns that are known after the match, and that `inputs="stats"` includes.

    Returns:
        The table, with the declarations in its metadata.

    Raises:
        UserError: A column is missing or not numeric, or a covariate leaks its own match's result.
    """
    covariate_names, statistic_names = as_names(known_before), as_names(statistics)
    if (covariate_names or statistic_names) and contests.is_contests(table):
        raise UserError("Columns of your own are for matches of two sides, and these are contests.")
    for name in covariate_names:
        _reject_post_match_column(name)
    for name in (*covariate_names, *statistic_names):
        _require_numeric_columns(table, name, needs_pair=name in statistic_names)
    for name in covariate_names:
        check_target_leakage(table, name, find_columns(name, table))
    table = add_declarations(
        add_declarations(table, KNOWN_BEFORE, covariate_names), STATISTICS, statistic_names
    )
    metadata = get_metadata(table)
    for name in metadata.statistics:
        if {name, *get_side_columns(name)} & set(metadata.known_before):
            raise UserError(
                f"{name!r} cannot be both known before a match and a statistic of it. Choose one."
            )
    return table


def _reject_post_match_column(name: str) -> None:
    """Raise UserError if `name` is a standard column that is not known before its match."""
    if parse_odds_column(name):
        raise UserError(f"{name!r} is a price, and no forecast may see its own match's prices.")
    for column in (name, *get_side_columns(name)):
        if column in COLUMNS and COLUMNS[column].known is not Known.BEFORE:
            raise UserError(
                f"{name!r} is known only {COLUMNS[column].known.value}, so no forecast of that match may see"
                " it. To learn from a statistic, use ",
                Argument("statistics"),
                ".",
            )


def _require_numeric_columns(table: pd.DataFrame, name: str, *, needs_pair: bool) -> None:
    columns = find_columns(name, table)
    if len(columns) < (2 if needs_pair else 1):
        pair = f"pair of columns home_{name} and away_{name}"
        expected = pair if needs_pair else f"column {name!r}, and no {pair}"
        available = {str(column).removeprefix("home_") for column in table if column not in COLUMNS}
        raise UserError(f"There is no {expected}.{format_suggestion(name, available - {name})}")
    for column in columns:
        if not pd.api.types.is_numeric_dtype(table[column]):
            raise UserError(f"The column {column!r} must hold numbers, or 1 and 0 for yes and no.")


def require_known_before(table: pd.DataFrame, names: Iterable[str]) -> None:
    """Raise UserError unless each of `names` is numeric, and is visible to a forecast in `table`."""
    schema = get_user_columns(table) | COLUMNS
    for name in names:
        _reject_post_match_column(name)
        columns = find_columns(name, table)
        if not columns or any(x not in schema or schema[x].known is not Known.BEFORE for x in columns):
            raise UserError(
                f"{name!r} is not declared as known before a match, so no forecast may see it. If it is known"
                " then, read the matches with ",
                Argument("known_before", [name]),
                ".",
            )
        _require_numeric_columns(table, name, needs_pair=False)


def require_statistics(table: pd.DataFrame, names: Iterable[str]) -> None:
    """Raise UserError unless `table` has a numeric pair for each of `names`, or had one before `restrict`."""
    for name in names:
        if find_columns(name, table) or name not in get_metadata(table).statistics:
            _require_numeric_columns(table, name, needs_pair=True)
