"""Which columns of a table of matches or contests a model may see, according to their declarations."""

from collections.abc import Iterable
from typing import Protocol, runtime_checkable

import pandas as pd

from leagues.errors import require_choice
from leagues.schema import contests
from leagues.schema.columns import COLUMNS, INPUTS, SIDES, Column, Known, declare_odds_columns
from leagues.schema.declarations import (
    STATISTICS,
    UserColumns,
    add_declarations,
    find_columns,
    get_covariate_columns,
    get_user_columns,
)
from leagues.schema.prices import RESULT_ODDS, find_odds_columns

CALLED_OFF = ("postponed", "cancelled")
"""The statuses of a match that is not played on its listed date."""
_STARTER_COLUMNS = [f"{side}_{field}" for side in SIDES for field in ("starter", "lineup")]


@runtime_checkable
class ReadsUserColumns(Protocol):
    def own_columns(self) -> UserColumns:
        """Return the user-defined columns that the model reads."""


def get_declared_columns(table: pd.DataFrame) -> dict[str, Column]:
    """Return the declaration of each column of `table` that has one."""
    built_in = contests.COLUMNS
    if not contests.is_contests(table):
        built_in = COLUMNS | declare_odds_columns(find_odds_columns(table))
    declarations = get_user_columns(table) | built_in  # A user cannot redeclare a built-in column.
    return {name: declarations[name] for name in table if name in declarations}


def before_match(table: pd.DataFrame) -> pd.DataFrame:
    """Select the pre-match columns of a table.

    Args:
        table: Matches or contests.

    Returns:
        The columns that are declared as known before the start. Undeclared columns are dropped.
    """
    declarations = get_declared_columns(table)
    return table[[name for name, column in declarations.items() if column.known is Known.BEFORE]]


def restrict(table: pd.DataFrame, inputs: str) -> pd.DataFrame:
    """Drop the columns above an input level.

    Args:
        table: Matches or contests.
        inputs: "results", "stats" (results and statistics) or "odds" (every column).

    Returns:
        The table without the other columns. An undeclared column could hold odds, so only "odds" keeps it.

    Raises:
        UserError: `inputs` is not one of the three levels.
    """
    require_choice("inputs", inputs, INPUTS)
    if inputs == "odds":
        return table
    levels = INPUTS[: INPUTS.index(inputs) + 1]
    table = table[[name for name, column in get_declared_columns(table).items() if column.inputs in levels]]
    if contests.is_contests(table):
        return table
    return table.assign(**dict.fromkeys(RESULT_ODDS.prices, float("nan")))


def restrict_for_models(models: Iterable[object], table: pd.DataFrame, inputs: str) -> pd.DataFrame:
    """Apply `restrict`, treating the user-defined statistics that `models` read as declared."""
    for model in models:
        if isinstance(model, ReadsUserColumns):
            names = [name for name in model.own_columns().statistics if find_columns(name, table)]
            table = add_declarations(table, STATISTICS, names)
    return restrict(table, inputs)


def find_available_inputs(table: pd.DataFrame) -> set[str]:
    """Return the input levels for which `table` has at least one value."""
    declarations = get_declared_columns(table).items()
    levels = {
        column.inputs for name, column in declarations if column.inputs != "results" and table[name].count()
    }
    return levels | {"results"}


def hide_covariates(fixtures: pd.DataFrame, row_mask: pd.Series | None = None) -> pd.DataFrame:
    """Set the user's covariates to missing in `row_mask` (default: all rows), as they are days ahead."""
    return _mask_columns(fixtures, get_covariate_columns(fixtures), "float", row_mask)


def hide_starters(fixtures: pd.DataFrame, row_mask: pd.Series | None = None) -> pd.DataFrame:
    """Set starters and line-ups to missing in `row_mask` (default: all rows), as they are days ahead."""
    return _mask_columns(fixtures, fixtures.columns.intersection(_STARTER_COLUMNS), "str", row_mask)


def _mask_columns(
    table: pd.DataFrame, columns: Iterable[str], dtype: str, row_mask: pd.Series | None
) -> pd.DataFrame:
    row_mask = pd.Series(True, table.index) if row_mask is None else row_mask
    return table.assign(**{name: table[name].astype(dtype).mask(row_mask) for name in columns})
