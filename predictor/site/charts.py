"""SVG chart geometry, in percent of the chart's width and height so that it scales to any screen."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from predictor.site.formatting import format_short_date, format_signed

_BAND_Z_SCORE = 1.645
"""The half-width of a rating's 90% interval, in standard deviations."""
_MAX_TICK_POSITION = 96
"""A label nearer to the right edge would be clipped."""


class Tick(NamedTuple):
    position: float
    label: str


@dataclass(frozen=True)
class Chart:
    """A line with its last point, an optional band and axes. `line` and `band` are SVG point lists."""

    line: str
    end: tuple[float, float]
    band: str = ""
    x_ticks: list[Tick] = field(default_factory=list)
    y_ticks: list[Tick] = field(default_factory=list)


def build_rating_chart(history: pd.DataFrame) -> Chart | None:
    """Return the chart of one team's rating `history` with its 90% band, or None if it spans one day."""
    from matplotlib.ticker import MaxNLocator

    days = history["date"]
    if days.nunique() < 2:
        return None
    ratings = history["rating"].to_numpy()
    half_widths = _BAND_Z_SCORE * history["deviation"].fillna(0).to_numpy() if "deviation" in history else 0
    lower, upper = ratings - half_widths, ratings + half_widths
    tick_values = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(lower.min(), upper.max())
    top, bottom = tick_values[-1], tick_values[0]
    x = _scale_dates(days, days)
    y = _scale_values(ratings, top, bottom)
    band = ""
    if np.any(half_widths):
        outline = _scale_values(np.concatenate([upper, lower[::-1]]), top, bottom)
        band = _format_points(x + x[::-1], outline)
    decimals = int(np.clip(-np.floor(np.log10(tick_values[1] - tick_values[0]) + 1e-9), 0, 3))
    y_ticks = []
    for value, position in zip(tick_values, _scale_values(tick_values, top, bottom), strict=True):
        label = format_signed(value, decimals)
        y_ticks.append(Tick(position, label.removeprefix("+") if bottom >= 100 else label))
    return Chart(_format_points(x, y), (x[-1], y[-1]), band, _build_date_ticks(days), y_ticks)


def build_sparkline(values: pd.Series, y_range: float) -> Chart | None:
    """Return a sparkline of `values`, centred vertically. Those with one `y_range` are comparable."""
    if len(values) < 2:
        return None
    midpoint = (values.max() + values.min()) / 2
    x = np.linspace(0, 100, len(values)).round(1).tolist()
    y = _scale_values(values, midpoint + y_range / 2, midpoint - y_range / 2)
    return Chart(_format_points(x, y), (x[-1], y[-1]))


def build_probability_chart(probabilities: pd.Series, y_max: float) -> Chart:
    """Return an area chart of `probabilities`, which are indexed by day, on a scale from 0 to `y_max`."""
    days = probabilities.index.to_series()
    x = _scale_dates(days, days)
    y = _scale_values(probabilities, y_max, 0)
    return Chart(_format_points(x, y), (x[-1], y[-1]), f"0,100 {_format_points(x, y)} 100,100")


def _build_date_ticks(days: pd.Series) -> list[Tick]:
    months = pd.date_range(days.min(), days.max(), freq="MS")
    if len(months) < 2:
        return [Tick(0, format_short_date(days.min())), Tick(100, format_short_date(days.max()))]
    step_months = next((step for step in (1, 2, 3, 6) if len(months) <= 5 * step), 12)
    tick_days = months[(months.month - 1) % step_months == 0]
    return [
        Tick(position, f"{day:%b %Y}" if day.month == 1 or step_months > 3 else f"{day:%b}")
        for day, position in zip(tick_days, _scale_dates(tick_days.to_series(), days), strict=True)
        if position < _MAX_TICK_POSITION
    ]


def _scale_dates(days: pd.Series, axis_days: pd.Series) -> list[float]:
    """Map `days` linearly, so that the first of `axis_days` is 0 and the last is 100."""
    return _scale_values((days - axis_days.min()).dt.days, 0, (axis_days.max() - axis_days.min()).days)


def _scale_values(values: ArrayLike, start: float, end: float) -> list[float]:
    """Map `values` linearly, so that `start` is 0 and `end` is 100."""
    fractions = (np.asarray(values, dtype=float) - start) / ((end - start) or 1)
    return (100 * fractions + 0.0).round(1).tolist()  # Adding 0.0 turns -0.0 into 0.0.


def _format_points(x: list[float], y: list[float]) -> str:
    return " ".join(f"{x_value:g},{y_value:g}" for x_value, y_value in zip(x, y, strict=True))
