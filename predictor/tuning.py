"""Conversion of tuned hyperparameters to a preset, and their evaluation on held-out matches."""

from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import backtests
import leagues
from backtests.walk_forward.capabilities import get_model_spec
from leagues.diagnostics import Argument, Diagnostic
from leagues.synthetic.league import describe_simulated_data
from leagues.text import format_count
from predictor.models.base.model import Model
from predictor.models.base.presets import Preset, select_preset_name


class TuningReport(NamedTuple):
    preset: Preset | None
    """None for a user-defined model, whose tuned settings are listed in the notes."""
    scores: pd.DataFrame
    """Before and after tuning, on the held-out matches."""
    notes: list[str]


def build_preset(tuned: backtests.Tuned, matches: pd.DataFrame) -> Preset:
    """Return a self-contained preset: every setting for `matches` that differs from its default."""
    model = tuned.model
    preset_name = select_preset_name(matches)
    defaults = model.configuration.defaults
    settings = {name: value for name, value in model.settings(preset_name).items() if value != defaults[name]}
    for name, value in settings.items():
        if isinstance(value, tuple):  # It holds models or column names.
            settings[name] = [item if isinstance(item, str) else get_model_spec(item) for item in value]
    fitted_until = max(filter(None, [tuned.fitted_until, model.fitted_until(matches)]))
    return Preset(model.name, preset_name, fitted_until, settings, f"{tuned.matches:,} matches")


def tune_and_evaluate(
    matches: pd.DataFrame, model: Model, until: int | None = None, *, market_weight: float = 0, **options: Any
) -> TuningReport:
    """Tune `model` on earlier matches, and score the later ones before and after tuning.

    Args:
        matches: A table of matches or of contests.
        model: The model to tune.
        until: The last training season. By default about the last quarter of the data is held out.
        market_weight: As for `backtests.tune`.
        **options: Passed to both `backtests.tune` and `backtests.run`.
    """
    played = matches[leagues.is_played(matches)]
    seasons = sorted(played["season"].unique())
    if until is None and len(seasons) < 3:
        test_dates = played["date"].iloc[3 * len(played) // 4 :]
    else:
        until = seasons[3 * len(seasons) // 4 - 1] if until is None else until
        test_dates = played.loc[played["season"] > until, "date"]
    test_start = test_dates.min()
    training = matches[matches["date"] < test_start] if len(test_dates) else matches
    tuned = backtests.tune(training, model, market_weight=market_weight, **options)
    notes = [
        f"Fitted {format_count(len(tuned.settings), 'setting')} on {tuned.matches:,} matches up to"
        f" {tuned.fitted_until:%Y-%m-%d}."
    ]
    preset = build_preset(tuned, training) if isinstance(model, Model) else None
    if preset is None:
        items = ",".join(f"{name}={value:.4g}" for name, value in tuned.settings.items())
        notes.append(
            Diagnostic(f"Only built-in models have presets. Add :{items} to your ", Argument("model"), ".")
        )
    if test_dates.empty:
        notes += describe_simulated_data(matches)
        notes.append("No later match was held out: these scores are in-sample, and so are optimistic.")
        losses = {"matches": tuned.matches, "log_loss": [tuned.log_loss_before, tuned.log_loss]}
        return TuningReport(preset, pd.DataFrame({"model": ["before", "tuned"], **losses}), notes)
    result = backtests.run(matches, {"before": model, "tuned": tuned.model}, start=test_start, **options)
    notes.append(f"The scores are for the matches from {test_start:%Y-%m-%d}, which the tuning did not see.")
    if result.scores["log_loss"].iat[1] > result.scores["log_loss"].iat[0]:
        notes.append("There the tuned settings did worse than those that they started from.")
    return TuningReport(preset, result.summary, [*notes, *result.notes])


def find_unused_path(preset: Preset) -> Path:
    """Return a file name for `preset` that does not exist yet, so that no earlier preset is overwritten."""
    suffixes = chain([""], (f".{number}" for number in count(2)))
    paths = (Path(f"{preset.model}.{preset.sport}{suffix}.json") for suffix in suffixes)
    return next(path for path in paths if not path.exists())
