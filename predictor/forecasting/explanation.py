"""`explain`: the additive decomposition of each fixture's expected margin."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

import leagues
from backtests.display import format_html_table
from backtests.results import IDENTITY_COLUMNS
from backtests.walk_forward.capabilities import SupportsExplain, get_model_name
from backtests.walk_forward.protocols import PROBABILITY_COLUMNS, Forecaster
from leagues.diagnostics import Argument
from leagues.errors import UserError
from leagues.schema.declarations import with_as_of
from leagues.sports import get_sport
from predictor.forecasting.predictions import predict
from predictor.forecasting.result import Predictions
from predictor.models import Kalman
from predictor.models.registry import create_default_model

_ALWAYS_SHOWN = ("class", "form", "home_advantage")
_MARGIN = "expected_margin"


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The components of each forecast's expected margin. A positive one favours the home team.

    Attributes:
        table: One row per fixture: its identity, its `parts`, their sum `expected_margin`, and its outcome
            probabilities.
        parts: The columns of `table` that are components of the margin.
        unit: The unit of the components.
        notes: Warnings and information for the reader.
    """

    table: pd.DataFrame
    parts: list[str]
    unit: str
    notes: list[str]

    @classmethod
    def of(cls, made: Predictions) -> "Explanation":
        """Explain existing forecasts.

        Args:
            made: The result of `predict`.

        Returns:
            The explanation, with the rows in the order of `made.table`.

        Raises:
            UserError: The model has no method `explain`.
        """
        components = _require_explain(made.model).explain(with_as_of(made.table, made.as_of))
        parts = [name for name in components if name not in (*IDENTITY_COLUMNS, _MARGIN)]
        parts = [name for name in parts if name in _ALWAYS_SHOWN or components[name].any()]
        table = components[[*IDENTITY_COLUMNS, *parts, _MARGIN]].join(made.table[PROBABILITY_COLUMNS])
        unit = get_sport(made.sport).margin_unit
        if len(table) and "expected_home" not in made.table:
            unit = "standard deviations of one match's noise"
        note = f"The parts are in {unit}. A positive one favours the home side."
        return cls(table, parts, unit, [note, *made.notes])

    @property
    def summary(self) -> pd.DataFrame:
        """The printed table. A single fixture has one row per component."""
        if len(self.table) != 1:
            return self.table[["date", "home", "away", *self.parts, _MARGIN]]
        row = self.table.iloc[0]
        margins = row[[*self.parts, _MARGIN]].astype(float)
        favoured = pd.Series("", margins.index).mask(margins > 0, row["home"]).mask(margins < 0, row["away"])
        return pd.DataFrame({"margin": margins, "favours": favoured}).reset_index(names="part")

    def __repr__(self) -> str:
        return "\n".join([self.summary.to_string(index=False, float_format="{:+.3f}".format), *self.notes])

    def _repr_html_(self) -> str:
        return format_html_table(self.summary, self.notes)


def explain(matches: pd.DataFrame, model: Forecaster | None = None, **question: Any) -> Explanation:
    """Forecast as `predict` does, and decompose each expected margin into additive components.

    Args:
        matches: The results so far and the fixtures.
        model: The model, of which a copy is fitted. It needs a method `explain`, which `kalman` has.
        question: The arguments of `predict`, such as `match`, `days`, `as_of`, `adjust` and `allow_stale`.

    Returns:
        The components of each fixture's expected margin.

    Raises:
        UserError: `matches` are contests, `model` has no method `explain`, or `predict` rejects `question`.
    """
    matches = leagues.as_table(matches)
    if leagues.is_contests(matches):
        raise UserError("explain splits the margin between two sides, and these are contests. Use ratings.")
    notes = []
    if model is None:
        model = create_default_model(matches)
        if not isinstance(model, SupportsExplain):
            notes.append(f"This explains kalman. Here predict uses {model.name}, whose forecast differs.")
            model = Kalman()
    _require_explain(model)
    explanation = Explanation.of(predict(matches, model, stakes=False, **question))
    explanation.notes.extend(notes)
    return explanation


def _require_explain(model: object) -> SupportsExplain:
    if not isinstance(model, SupportsExplain):
        cause = f"{get_model_name(model)} cannot split its forecasts into parts."
        raise UserError(cause, " Use ", Argument("model", "kalman", "Kalman()"), ".")
    return model
