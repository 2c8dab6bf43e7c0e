"""The formatting of tables for terminals, notebooks, pages and export."""

import re
from html import escape

import pandas as pd

from backtests.odds_columns import is_odds_column

_FLOAT_FORMATS = {
    "^expected|line$|_spread$|_total$|^slope|^intercept|^staked|^profit|^bankroll|^bin$": ".2f",
    "^(p_|blend_|market_|trust)": ".3f",
    "^gap(_low|_high)?$|bias|^edge|^yield|^clv": "+.4f",
}
"""The format of a float column, by the first pattern that its name matches."""
_COUNT_PATTERN = "score$|shots|cards|rest$|matches$|^bets$|^games|^points$|^wins$|^rank$"


def format_cells(table: pd.DataFrame, odds_format: str = "decimal") -> dict[str, list[str]]:
    """Format each column of `table` as display text. `odds_format` is the format that its odds are in."""
    return {
        name: _format_column(name, column, odds_format) for name, column in to_export_table(table).items()
    }


def format_text_table(table: pd.DataFrame, notes: list[str], float_format: str) -> str:
    """Format `table` and its `notes` as plain text, with this `float_format` specification."""
    return "\n".join([table.to_string(index=False, float_format=lambda x: format(x, float_format)), *notes])


def format_html_table(table: pd.DataFrame, notes: list[str]) -> str:
    """Format `table` and its `notes` as HTML for a notebook, whose MathJax must not typeset names."""
    body = pd.DataFrame(format_cells(table)).to_html(index=False)
    body += "".join(f"<p>{escape(note)}</p>" for note in notes)
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _format_column(name: str, column: pd.Series, odds_format: str) -> list[str]:
    spec = ""
    if column.dtype.kind in "if" and (is_odds_column(name) or name in ("american", "decimal")):
        spec = "+.0f" if "american" in (odds_format, name) else ".2f"
    elif column.dtype.kind == "f":
        spec = _choose_float_format(name, column)
    elif column.dtype.kind == "b":
        column = column.map({True: "yes", False: "no"})
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return ["" if is_missing else format(value, spec) for value, is_missing in cells]


def _choose_float_format(name: str, column: pd.Series) -> str:
    for pattern, spec in _FLOAT_FORMATS.items():
        if re.search(pattern, name):
            return spec
    magnitude = column.abs().max()
    if magnitude >= 100:
        return ".1f"
    return ".2f" if magnitude >= 5 else ".4f"


def to_export_table(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with dates as ISO text, and with counts as nullable integers."""
    columns = {}
    for name, column in table.items():
        if column.dtype.kind == "M":
            has_only_dates = (column.dropna() == column.dropna().dt.normalize()).all()
            column = column.dt.strftime("%Y-%m-%d" if has_only_dates else "%Y-%m-%dT%H:%M:%S%z")
        elif column.dtype.kind == "f" and re.search(_COUNT_PATTERN, name):
            column = column.astype("Int64") if (column.dropna().abs() % 1e15 % 1 == 0).all() else column
        elif isinstance(column.dtype, pd.CategoricalDtype) or column.dtype == object:
            column = column.astype("str")
        columns[name] = column
    return pd.DataFrame(columns, copy=False)
