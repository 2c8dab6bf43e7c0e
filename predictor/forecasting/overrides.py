"""Manual overrides of a model: adjustments to team strength, and named starters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import pandas as pd

import leagues
from backtests.walk_forward import capabilities
from backtests.walk_forward.protocols import Forecaster, clone_model, validate_match_forecasts
from leagues.diagnostics import Argument
from leagues.errors import UserError
from leagues.schema.columns import SIDES
from leagues.schema.visibility import ReadsUserColumns
from leagues.sports import Sport, get_table_sport
from predictor.forecasting.fixtures import resolve_team, select_scores
from predictor.forecasting.starters import find_starter
from predictor.pricing.shifts import shift_forecasts

_Value = TypeVar("_Value")
_MAX_ADJUSTMENT_STDS = 3
"""In standard deviations of the margin. A larger adjustment is almost certainly in the wrong unit."""
_DELEGATED_MEMBERS: dict[str, type] = {
    "learns_from": capabilities.DeclaresInputs,
    "inputs_used": capabilities.SupportsInputsUsed,
    "fitted_until": capabilities.SupportsPresetDate,
    "history": capabilities.SupportsHistory,
    "own_columns": ReadsUserColumns,
}
"""The optional members that overrides do not affect. `walk_forward` would bypass them, so it is absent."""


@dataclass(eq=False)
class AdjustedForecaster:
    """A wrapper that applies overrides to a model's forecasts and ratings. They do not affect its learning.

    It has an optional member only if `model` has it, so `isinstance` with a protocol tells what it supports.

    Attributes:
        model: The wrapped model.
        sport: The sport, which determines how an adjustment shifts the probabilities.
        adjustments: For each team, the goals or points per match that are added to its strength.
        starters: For each team, its starter in every fixture.
        margin_std: The standard deviation of the score margin.
        notes: A description of the overrides.
    """

    model: Any
    sport: Sport
    adjustments: dict[str, float]
    starters: dict[str, str]
    margin_std: float
    notes: list[str]

    def __post_init__(self) -> None:
        for name, protocol in _DELEGATED_MEMBERS.items():
            if isinstance(self.model, protocol):
                setattr(self, name, getattr(self.model, name))
        if isinstance(self.model, capabilities.SupportsFit):
            self.fit = self._fit
        if isinstance(self.model, capabilities.SupportsExplain):
            self.explain = self._explain
        if isinstance(self.model, capabilities.SupportsStarters):
            self.likely_starters = self._get_likely_starters

    @property
    def name(self) -> str:
        return capabilities.get_model_name(self.model)

    @property
    def spec(self) -> str:
        """The model's spec, marked so that a ledger keeps adjusted forecasts out of its track record."""
        return capabilities.get_model_spec(self.model) + (" (adjusted)" if self.adjustments else "")

    def fresh(self) -> Self:
        return replace(self, model=clone_model(self.model))

    def update(self, matches: pd.DataFrame) -> Self:
        self.model.update(matches)
        return self

    def predict(self, fixtures: pd.DataFrame) -> pd.DataFrame:
        """Return the model's forecasts, shifted by `adjustment`: the home team's minus the away team's."""
        output = self.model.predict(self._assign_starters(fixtures))
        forecasts = validate_match_forecasts(output, len(fixtures), self.name).set_axis(fixtures.index)
        if not self.adjustments:
            return forecasts
        home, away = (fixtures[side].map(self.adjustments).fillna(0.0).to_numpy(float) for side in SIDES)
        return shift_forecasts(forecasts, home - away, self.sport, self.margin_std).assign(
            adjustment=home - away
        )

    def ratings(self, **options: str | None) -> pd.DataFrame:
        """Return the model's ratings with the overrides. The league average is computed without them."""
        if not isinstance(self.model, capabilities.SupportsExplain):
            raise UserError(
                f"The ratings of {self.name} are not in goals or points, so an adjustment or a starter cannot"
                " move them. Use ",
                Argument("model", "kalman", "Kalman()"),
                ".",
            )
        model: Any = self.model
        table = model.ratings(starters=self.starters, **options)
        if self.adjustments:
            table["adjustment"] = table["team"].map(self.adjustments).fillna(0.0)
            table["rating"] += table["adjustment"]
            for name in table.columns.intersection(["attack", "defence"]):
                table[name] += table["adjustment"] / 2
        table = table.sort_values(["rating", "team"], ascending=[False, True], ignore_index=True)
        return table.assign(rank=table.groupby("pool").cumcount() + 1)

    def _fit(self, matches: pd.DataFrame) -> Self:
        self.model.fit(matches)
        return self

    def _explain(self, fixtures: pd.DataFrame) -> pd.DataFrame:
        """Return the model's components of each expected margin, and the `adjustment`."""
        components = self.model.explain(self._assign_starters(fixtures))
        if not self.adjustments:
            return components
        forecasts = self.predict(fixtures)
        margin = forecasts["expected_home"] - forecasts["expected_away"]
        unadjusted = components.pop("expected_margin")
        return components.assign(
            adjustment=(margin - unadjusted).fillna(0), expected_margin=margin.fillna(unadjusted)
        )

    def _get_likely_starters(self) -> pd.DataFrame:
        """Return the model's probable starters, for the teams without a named one."""
        starters = self.model.likely_starters()
        return starters[~starters["team"].isin(self.starters)]

    def _assign_starters(self, fixtures: pd.DataFrame) -> pd.DataFrame:
        for side in SIDES if self.starters else ():
            starters = fixtures[side].map(self.starters).astype("str")
            if f"{side}_starter" in fixtures:
                starters = starters.fillna(fixtures[f"{side}_starter"])
            fixtures = fixtures.assign(**{f"{side}_starter": starters})
        return fixtures


def with_news(
    model: Forecaster,
    matches: pd.DataFrame,
    adjust: Mapping[str, float] | None = None,
    starters: Mapping[str, str] | None = None,
) -> Forecaster:
    """Wrap a model with manual overrides (team news) that apply to every forecast it makes.

    Args:
        model: Any model of matches, fitted or not.
        matches: The table in which the names are looked up.
        adjust: For each team, the goals or points per match to add to the model's estimate of its strength.
        starters: For each team, its quarterback or goalie.

    Returns:
        The wrapper, whose attribute `model` is the wrapped model. Without overrides, `model` itself.

    Raises:
        UserError: A name is unknown or repeated, an adjustment exceeds three standard deviations of the
            margin, or `matches` are contests.
    """
    if not adjust and not starters:
        return model
    if leagues.is_contests(matches):
        cause = " are for matches between two sides, not for contests."
        raise UserError(Argument("adjust"), " and ", Argument("starters"), cause)
    sport = get_table_sport(matches)
    notes: list[str] = []
    starters = {
        team: find_starter(name, matches, notes)
        for team, name in _resolve_keys(starters or {}, matches).items()
    }
    margin_std = _estimate_margin_std(matches, sport) if adjust else math.nan
    max_adjustment = _MAX_ADJUSTMENT_STDS * margin_std
    adjustments = _resolve_keys(adjust or {}, matches)
    for team, adjustment in adjustments.items():
        if not abs(adjustment) <= max_adjustment:
            raise UserError(
                f"An adjustment is in {sport.margin_unit} a match, here at most {max_adjustment:.3g} either"
                f" way, and that of {team} is {adjustment:g}."
            )
    adjustments = {team: float(adjustment) for team, adjustment in adjustments.items() if adjustment}
    if adjustments:
        entries = ", ".join(f"{team} {adjustment:+g}" for team, adjustment in adjustments.items())
        notes.append(f"Adjusted by you, in {sport.margin_unit} a match: {entries}.")
    if starters:
        notes.append(f"Starters named by you: {'; '.join(map(' '.join, starters.items()))}.")
    return AdjustedForecaster(model, sport, adjustments, starters, margin_std, notes)


def describe_overrides(model: object) -> list[str]:
    """Return the notes on the overrides that `model` applies, if any."""
    return model.notes if isinstance(model, AdjustedForecaster) else []


def _resolve_keys(values: Mapping[str, _Value], matches: pd.DataFrame) -> dict[str, _Value]:
    """Return `values` keyed by the table's team names."""
    values_by_team: dict[str, _Value] = {}
    for name, value in values.items():
        team = resolve_team(name, matches)
        if team in values_by_team:
            raise UserError(f"{team} is named twice. Give each team once.")
        values_by_team[team] = value
    return values_by_team


def _estimate_margin_std(matches: pd.DataFrame, sport: Sport) -> float:
    """Return the sport's constant, or the Skellam value sqrt(2 * mean score), or else the RMS margin."""
    if sport.is_known:
        return sport.margin_deviation or math.sqrt(2 * sport.usual_score)
    scores = select_scores(matches)
    margin_std = math.sqrt(((scores["home_score"] - scores["away_score"]) ** 2).mean())
    if not margin_std > 0:
        raise UserError("An adjustment is in points a match, and these matches have no scores. Leave it out.")
    return margin_std
