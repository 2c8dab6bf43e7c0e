"""Tables as aligned text, CSV, JSON, Markdown or HTML."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from backtests.display import format_cells, to_export_table
from backtests.outputs import FORECASTS, write_output
from leagues.diagnostics import strip_remedy
from predictor.cli.terminal import escape_control_characters

_MARKDOWN_SYNTAX = re.compile(r"[][\\`*|<>&~$@]|(?<![^\W_])_|://|(?<=www)\.")


def print_table(
    table: pd.DataFrame,
    output_format: str,
    title: str = "",
    notes: Sequence[str] = (),
    odds_format: str = "decimal",
) -> None:
    """Print `table` as "table", "csv", "json", "markdown" or "html". Only HTML shows `title` and `notes`.

    `odds_format` is the format that the table's odds are in.
    """
    if output_format == "html":
        from backtests.report.pages import render_table_page

        write_stdout(render_table_page(title, table, list(map(strip_remedy, notes)), odds_format))
    elif output_format == "table":
        write_stdout(format_text(table, odds_format), sys.stdout.encoding)
    elif output_format == "markdown":
        write_stdout(format_markdown(table, odds_format))
    else:
        write_stdout(format_csv(table) if output_format == "csv" else format_json(table))


def write_stdout(text: str, encoding: str = "utf-8") -> None:
    """Write `text` to standard output. Machine-readable output is UTF-8, whatever the terminal's encoding."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(encoding, "backslashreplace"))


def save_forecasts(table: pd.DataFrame, path: Path) -> None:
    """Write forecasts as CSV, or as JSON if `path` ends in .json."""
    text = format_json(table) if path.suffix.lower() == ".json" else format_csv(table)
    write_output(path, text.encode(), FORECASTS)


def format_csv(table: pd.DataFrame) -> str:
    table = to_export_table(table)
    texts = {name: _escape_formulas(table[name]) for name in table if table[name].dtype == "str"}
    header = _escape_formulas(pd.Series(table.columns, dtype="str")).tolist()
    return table.assign(**texts).to_csv(index=False, header=header, lineterminator="\n")


def _escape_formulas(texts: pd.Series) -> pd.Series:
    """Prefix an apostrophe to text that a spreadsheet would run as a formula. Our readers remove it."""
    return texts.mask(texts.str.contains(r"^'*[-=+@\t\r]"), "'" + texts)


def format_json(table: pd.DataFrame) -> str:
    table = to_export_table(table).replace([np.inf, -np.inf], np.nan)
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    return "[" + ",\n ".join(json.dumps(record, default=str) for record in records) + "]\n"


def format_text(table: pd.DataFrame, odds_format: str = "decimal") -> str:
    """Return aligned columns. Nothing is truncated, since a shortened name or number could mislead."""
    from rich.cells import cell_len

    columns = []
    for name, cells in format_cells(table, odds_format).items():
        texts = [escape_control_characters(text) for text in (name, *cells)]
        widths = [len(text) if text.isascii() else cell_len(text) for text in texts]
        max_width = max(widths)
        is_numeric = table[name].dtype.kind in "iuf"
        pads = (" " * (max_width - width) for width in widths)
        columns.append(
            [pad + text if is_numeric else text + pad for text, pad in zip(texts, pads, strict=True)]
        )
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))


def format_markdown(table: pd.DataFrame, odds_format: str = "decimal") -> str:
    columns = []
    for name, cells in format_cells(table, odds_format).items():
        alignment = "---:" if table[name].dtype.kind in "iuf" else "---"
        columns.append([_escape_markdown(name), alignment, *map(_escape_markdown, cells)])
    return "".join(f"| {' | '.join(row)} |\n" for row in zip(*columns, strict=True))


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", escape_control_characters(text))
