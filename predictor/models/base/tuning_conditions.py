"""Predicates on the data that decide whether a hyperparameter has an effect, and so is worth tuning."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd

from leagues.catalog import get_tier
from leagues.schema.visibility import find_available_inputs
from leagues.sports import Draws, Sport, get_table_sport


@dataclass(frozen=True)
class DatasetSummary:
    """The properties of a table that tuning conditions read, with the settings that apply to it."""

    sport: Sport
    inputs: set[str]
    nonempty_columns: set[str]
    tier_count: int
    settings: Mapping[str, object]


def summarize_dataset(matches: pd.DataFrame, settings: Mapping[str, object]) -> DatasetSummary:
    """Summarise `matches`. A boolean column counts as empty if it is all false."""
    columns = {str(name) for name, x in matches.items() if (x.any() if x.dtype == bool else x.count())}
    tiers = {get_tier(league) for league in matches["league"].unique()}
    inputs = find_available_inputs(matches)
    return DatasetSummary(get_table_sport(matches), inputs, columns, len(tiers), settings)


@dataclass(frozen=True)
class TuningCondition:
    """A predicate on a `DatasetSummary`. `ODDS & TIERS` requires both."""

    is_met: Callable[[DatasetSummary], bool]

    def __and__(self, other: "TuningCondition") -> "TuningCondition":
        return TuningCondition(lambda summary: self.is_met(summary) and other.is_met(summary))


def require_column(name: str) -> TuningCondition:
    """Return the condition that the column `name` is not empty."""
    return TuningCondition(lambda summary: name in summary.nonempty_columns)


def require_sport_trait(trait: Callable[[Sport], bool]) -> TuningCondition:
    """Return the condition that the sport satisfies `trait`."""
    return TuningCondition(lambda summary: trait(summary.sport))


def require_setting(setting: str, value: str) -> TuningCondition:
    """Return the condition that another `setting` equals `value`."""
    return TuningCondition(lambda summary: summary.settings[setting] == value)


ALWAYS = TuningCondition(lambda _: True)
ODDS = TuningCondition(lambda summary: "odds" in summary.inputs)
STATS = TuningCondition(lambda summary: "stats" in summary.inputs)
TIERS = TuningCondition(lambda summary: summary.tier_count > 1)
PRICED_DRAWS = require_sport_trait(lambda sport: sport.draws is Draws.PRICED)
