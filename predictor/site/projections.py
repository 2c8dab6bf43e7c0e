"""The view model of a season's Monte Carlo projection, which the pages call its outlook."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from predictor.competitions.projection import SeasonOutlook
from predictor.competitions.tally import CLINCHED, ELIMINATED
from predictor.site.cards import MatchCard
from predictor.site.charts import Chart, build_probability_chart
from predictor.site.formatting import format_percent, format_round_title

_HEADERS = {
    "p_title": "Win title",
    "p_relegation": "Go down",
    "p_promotion": "Go up",
    "p_division": "Win division",
    "p_playoffs": "Make playoffs",
    "p_group_winner": "Win group",
    "p_final": "Reach final",
    "p_divisional": "Divisional round",
}
_ADVERSE_COLUMNS = ("p_relegation", "p_first_pick")
_HEADLINE_COLUMNS = ("p_title", "p_playoffs", "p_promotion", "p_top", "p_top_8", "p_relegation")
_MAX_CHARTS = 8
_MIN_CHARTED_RANGE = 0.1
_MIN_SWING = 0.01


class ProbabilityCell(NamedTuple):
    """One team's probability of one outcome. `certainty` is CLINCHED, ELIMINATED or empty."""

    text: str
    probability: float
    certainty: str
    is_adverse: bool


class ProbabilityTrend(NamedTuple):
    """One team's probability of one outcome through the season, charted from 0 to `y_max`."""

    team: str
    initial: float
    current: ProbabilityCell
    chart: Chart
    y_max: float


@dataclass(frozen=True)
class ProjectionView:
    """A `SeasonOutlook` laid out for the pages. `history` is a table from `chances_by_week`."""

    outlook: SeasonOutlook
    history: pd.DataFrame | None = None
    runs: int = 0
    deductions: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.outlook.table.set_index("team")

    @cached_property
    def unit(self) -> str:
        """What the standings count: "points", "wins", or nothing in a pure knockout."""
        return next((unit for unit in ("points", "wins") if unit in self.table), "")

    @cached_property
    def is_over(self) -> bool:
        return bool((self.outlook.certain != "").all(axis=None))

    @cached_property
    def has_final_standings(self) -> bool:
        if not self.unit:
            return True
        remaining = self.table[f"expected_{self.unit}"] - self.table[self.unit]
        return bool(remaining.abs().max() < 1e-9)

    @cached_property
    def is_knockout(self) -> bool:
        """Whether only a knockout for the title remains."""
        return "p_final" in self.table and "p_promotion" not in self.table and self.has_final_standings

    @cached_property
    def columns(self) -> dict[str, str]:
        """The header of each probability column to show."""
        hidden = {"p_championship"}  # It equals p_title.
        if self.is_knockout:  # The standings have settled the first pick, and earlier rounds are over.
            is_decided = (self.outlook.certain != "").all()
            hidden |= {"p_first_pick", *is_decided.index[is_decided]} - {"p_final", "p_title"}
        shown = [name for name in self.outlook.certain if name not in hidden and self.table[name].any()]
        return {name: self._get_header(name) for name in shown}

    def _get_header(self, column: str) -> str:
        if column == "p_top":
            group_count = self.table["group"].nunique() if "group" in self.table else 1
            return f"Top {round(self.table[column].sum() / group_count)}"
        if column == "p_final" and "p_promotion" in self.table:
            return "Play-off final"
        return _HEADERS.get(column, format_round_title(column.removeprefix("p_")))

    @cached_property
    def wide_screen_columns(self) -> list[str]:
        """The columns that do not fit on a phone. A team's page has them all."""
        by_priority = dict.fromkeys([*_HEADLINE_COLUMNS, "p_division", "p_group_winner", *self.columns])
        phone_column_count = 5 if self.is_knockout else 3
        return [name for name in by_priority if name in self.columns][phone_column_count:]

    @cached_property
    def groups(self) -> dict[str, pd.DataFrame]:
        """The tables to show, by heading."""
        table = self.table
        if self.is_knockout:
            is_alive = (self.outlook.certain[list(self.columns)] != ELIMINATED).any(axis=1)
            return {"": table[is_alive].sort_values(list(self.columns)[::-1], ascending=False, kind="stable")}
        if "conference" in table:
            table = table.sort_values(f"expected_{self.unit}", ascending=False, kind="stable")
            return {str(name): rows for name, rows in table.groupby("conference", dropna=False)}
        if "group" in table:
            headings = ("Group " + table["group"]).fillna("Joining later")
            return {str(name): rows for name, rows in table.groupby(headings)}
        return {"": table}

    @cached_property
    def favourite(self) -> str | None:
        """The most probable winner of the title."""
        return str(self.table["p_title"].idxmax()) if "p_title" in self.columns else None

    @cached_property
    def trends(self) -> dict[str, list[ProbabilityTrend]]:
        """By column header, the teams whose probability has moved most, or for the title has been highest."""
        if self.history is None or self.history["as_of"].nunique() < 3:
            return {}
        trends: dict[str, list[ProbabilityTrend]] = {}
        for column in [name for name in _HEADLINE_COLUMNS if name in self.columns]:
            by_day = self.history.pivot(index="as_of", columns="team", values=column).dropna(axis=1)
            ranges = by_day.max() if column == "p_title" else by_day.max() - by_day.min()
            teams = ranges[ranges >= _MIN_CHARTED_RANGE].nlargest(_MAX_CHARTS).index
            teams = by_day.iloc[-1][teams].sort_values(ascending=False, kind="stable").index
            y_max = next(limit for limit in (0.25, 0.5, 1.0) if (by_day[teams] <= limit).all(axis=None))
            for team in teams:
                chart = build_probability_chart(by_day[team], y_max)
                trend = ProbabilityTrend(team, by_day[team].iat[0], self.get_cell(team, column), chart, y_max)
                trends.setdefault(self.columns[column], []).append(trend)
        return trends

    def get_cell(self, team: str, column: str) -> ProbabilityCell:
        """Return one probability. Only a mathematical clinch or elimination is shown as certain."""
        probability = float(self.table.at[team, column])
        certainty = self.outlook.certain.at[team, column]
        text = {CLINCHED: "✓", ELIMINATED: "–"}.get(certainty, format_percent(probability))
        return ProbabilityCell(text, probability, certainty, column in _ADVERSE_COLUMNS)

    def get_team_cells(self, team: str) -> dict[str, ProbabilityCell]:
        """Return by header the outcomes from which `team` has not been eliminated."""
        if team not in self.table.index:
            return {}
        cells = {header: self.get_cell(team, column) for column, header in self.columns.items()}
        return {header: cell for header, cell in cells.items() if cell.certainty != ELIMINATED}

    def get_swings(self, card: MatchCard) -> pd.DataFrame:
        """Return, for each side of the match on `card`, the two probabilities that its result moves most."""
        swings = self.outlook.swings
        is_match = (
            (swings["home"] == card.home) & (swings["away"] == card.away) & (swings["date"] == card.date)
        )
        rows = swings[is_match & swings["chance"].isin(self.columns)]
        sizes = (rows["p_if_win"] - rows["p_if_loss"]).abs().astype(float)
        order = sizes[sizes >= _MIN_SWING].sort_values(ascending=False).index
        return rows.loc[order].groupby("team").head(2).sort_index()
