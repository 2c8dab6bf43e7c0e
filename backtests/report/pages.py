"""Rendering of self-contained HTML pages. Templates escape every value, and a page may load no resource."""

import base64
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING

import pandas as pd
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from backtests.display import format_cells
from leagues.diagnostics import strip_remedy

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _format_table(table: pd.DataFrame, odds_format: str) -> dict[str, object]:
    cells = format_cells(table, odds_format)
    return {
        "headers": [name.replace("_", " ") for name in cells],
        "is_numeric": [table[name].dtype.kind in "iuf" for name in cells],
        "rows": zip(*cells.values(), strict=True),
    }


def _to_data_uri(figure: "Figure") -> str:
    from backtests.plots.canvas import render_figure

    return "data:image/svg+xml;base64," + base64.b64encode(render_figure(figure, "svg")).decode()


@cache
def create_template_environment(package: str = __package__) -> Environment:
    """Return a Jinja environment for the templates of `package`, which may extend and import the report's."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "format_table": _format_table,
        "to_data_uri": _to_data_uri,
        "strip_remedy": strip_remedy,
    }
    environment.globals["version"] = metadata.version("sports-predictor")
    return environment


def render_template(name: str, **context: object) -> str:
    """Render the template `name` with the variables in `context`."""
    return create_template_environment().get_template(name).render(**context)


def render_table_page(title: str, table: pd.DataFrame, notes: list[str], odds_format: str = "decimal") -> str:
    """Return a page with a `title`, one `table` whose odds are in `odds_format`, and its `notes`."""
    return render_template("table.html", title=title, frame=table, notes=notes, odds_format=odds_format)
