"""Notes on how forecasts were made: the inputs that each model used, and any risk of in-sample scores."""

from collections.abc import Iterable, Sequence

import pandas as pd

from backtests.walk_forward.capabilities import (
    DeclaresInputs,
    SupportsClone,
    SupportsInputsUsed,
    get_input_levels,
    get_preset_date,
)
from leagues import is_played
from leagues.diagnostics import Diagnostic
from leagues.schema.columns import INPUTS
from leagues.schema.visibility import find_available_inputs

_INPUT_DESCRIPTIONS = {
    "": "results",
    "stats": "results and match statistics",
    "odds": "results and the odds of earlier matches",
    "stats odds": "results, match statistics and the odds of earlier matches",
}


def find_used_inputs(model: object, matches: pd.DataFrame) -> set[str]:
    """Return the input levels that `model` takes from `matches`. By default it is assumed to use all."""
    if isinstance(model, SupportsInputsUsed):
        return model.inputs_used(matches)
    return find_available_inputs(matches[is_played(matches)]) & set(get_input_levels(model))


def describe_inputs(model: object, matches: pd.DataFrame, input_levels: set[str] | None = None) -> str:
    """Return a sentence, without its subject, on the inputs of `model`. `input_levels` saves finding them."""
    input_levels = input_levels or find_used_inputs(model, matches)
    key = " ".join(level for level in INPUTS[1:] if level in input_levels)
    verb = "learned from" if isinstance(model, DeclaresInputs) else "was shown"
    return f"{verb} {_INPUT_DESCRIPTIONS[key]}."


def describe_forecasts(
    model: object,
    label: str,
    matches: pd.DataFrame,
    first_day: pd.Timestamp,
    *,
    tuned: bool,
    input_levels: set[str] | None = None,
) -> tuple[str, str]:
    """Return `label`, and a note with no subject on the forecasts of `model`.

    Args:
        model: The model that made the forecasts.
        label: Its name in the tables.
        matches: The table that it was shown.
        first_day: The day of the first forecast.
        tuned: Whether its hyperparameters were refitted during the backtest.
        input_levels: The result of `find_used_inputs`, if the caller has it.
    """
    note = describe_inputs(model, matches, input_levels)
    preset_date = get_preset_date(model, matches)
    if preset_date is not None and first_day <= preset_date:
        subject = "Tuning started from a preset" if tuned else "The preset was"
        note += (
            f" {subject} fitted on matches up to {preset_date:%Y-%m-%d}, so scores until then may flatter."
        )
    if not isinstance(model, SupportsClone):
        remedy = ["It has no fresh(): pass it unfitted."]
        note = Diagnostic(note, " It was copied as it is, with anything that it had learned.", remedy=remedy)
    return label, note


def merge_model_notes(labelled_notes: Iterable[tuple[str, str]]) -> list[str]:
    """Return one sentence for each distinct note, with the labels of its models as the subject."""
    labels_by_note: dict[str, list[str]] = {}
    for label, note in labelled_notes:
        labels_by_note.setdefault(note, []).append(label)
    return [Diagnostic(f"{join_names(labels)} ", note) for note, labels in labels_by_note.items()]


def join_names(names: Sequence[str]) -> str:
    """Return `names` as in "a, b and c"."""
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
