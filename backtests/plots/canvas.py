"""The shared style and the export of plots. Nothing here changes matplotlib's global state."""

import io
import math
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from backtests.outputs import PLOT, PLOT_SIGNATURE, write_output
from leagues.errors import require_choice

_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F7F7F")
"""Okabe and Ito's palette for colour-blind readers. Line styles and markers encode the same information."""
_LINE_STYLES = ("-", "--", "-.", ":")
_MARKERS = "os^Dv"
TEXT_COLOR = "#222222"
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"metadata": {"Software": PLOT_SIGNATURE}},
    "svg": {"metadata": {"Creator": PLOT_SIGNATURE}},
    "pdf": {"metadata": {"Creator": PLOT_SIGNATURE}},
    "jpg": {"pil_kwargs": {"comment": PLOT_SIGNATURE}},
    "jpeg": {"pil_kwargs": {"comment": PLOT_SIGNATURE}},
}
"""For each image format, the arguments of `savefig` that write the signature into its metadata."""


class NotebookFigure(Figure):
    """A figure that notebooks display without pyplot."""

    def _repr_png_(self) -> bytes:
        return render_figure(self, "png")


def create_axes(
    title: str, x_label: str, y_label: str, size: tuple[float, float] = (5.6, 4.0)
) -> tuple[Figure, Axes]:
    """Create a figure of `size` inches with one set of axes."""
    figure = NotebookFigure(figsize=size, layout="constrained")
    axes = _apply_style(figure.subplots(), title)
    axes.set(xlabel=x_label, ylabel=y_label)
    return figure, axes


def create_panels(title: str, names: list[str], x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    """Create a figure with a panel for each of `names`, three to a row, on shared scales."""
    column_count = min(len(names), 3)
    row_count = math.ceil(len(names) / 3)
    figure = NotebookFigure(figsize=(1.4 + 2.6 * column_count, 1 + 2.6 * row_count), layout="constrained")
    panels: list[Axes] = []
    for number, name in enumerate(names, start=1):
        sharing = dict.fromkeys(("sharex", "sharey"), panels[0]) if panels else {}
        axes = figure.add_subplot(row_count, column_count, number, **sharing)
        panels.append(_apply_style(axes, format_label(name, 28)))
    figure.suptitle(title)
    figure.supxlabel(x_label, fontsize=10)
    figure.supylabel(y_label, fontsize=10)
    return figure, panels


def _apply_style(axes: Axes, title: str) -> Axes:
    axes.set_title(format_label(title, 80), loc="left", fontsize=11, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#E6E6E6", linewidth=0.7)
    axes.set_axisbelow(True)
    return axes


def get_line_style(index: int) -> dict[str, Any]:
    """Return the colour and line style of series `index`."""
    return {"color": _COLORS[index % len(_COLORS)], "linestyle": _LINE_STYLES[index % len(_LINE_STYLES)]}


def get_marker_style(index: int) -> dict[str, Any]:
    """Return the colour and marker of series `index`, with no connecting line."""
    marker = _MARKERS[index % len(_MARKERS)]
    return get_line_style(index) | {"linestyle": "none", "marker": marker, "markersize": 4.5}


def format_label(name: object, max_length: int = 40) -> str:
    """Return `name` in printable characters, truncated to `max_length`."""
    text = "".join(character if character.isprintable() else "?" for character in str(name))
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def add_legend(figure: Figure, handles: Mapping[str, Any]) -> None:
    """Add a legend of `handles` below `figure`. The labels are literal: a dollar sign starts no formula."""
    labels = list(map(format_label, handles))
    column_count = max(1, min(4, 64 // (max(map(len, labels), default=0) + 7)))
    legend = figure.legend(
        list(handles.values()),
        labels,
        loc="outside lower center",
        ncols=column_count,
        frameon=False,
        fontsize=9,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def render_figure(figure: Figure, image_format: str) -> bytes:
    """Return `figure` as an image in `image_format`, such as "png"."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=image_format, dpi=150, **_SAVE_OPTIONS[image_format])
    return buffer.getvalue()


def get_image_format(path: str | os.PathLike[str]) -> str:
    """Return the image format that the extension of `path` selects. The default is PNG."""
    image_format = Path(path).suffix.lower().lstrip(".") or "png"
    require_choice("type of picture", image_format, _SAVE_OPTIONS)
    return image_format


def save_figure(figure: Figure, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Write a figure to a file.

    Args:
        figure: The figure.
        path: The file, whose extension selects PNG, SVG, PDF or JPEG.
        force: Whether to overwrite a file that is not an earlier plot.

    Raises:
        UserError: The extension is unknown, or `path` holds another type of file.
    """
    write_output(path, render_figure(figure, get_image_format(path)), PLOT, force=force)
