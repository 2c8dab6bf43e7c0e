"""The `tune` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from predictor.cli.options import Inputs, OneModel, Period, TableFormat, declare_file
from predictor.cli.outputs import Force, check_outputs
from predictor.cli.sources import SourceOptions
from predictor.cli.terminal import print_notes


def tune(
    source: SourceOptions,
    model: OneModel = None,
    output: Annotated[
        Path | None, declare_file("The preset. By default MODEL.SPORT.json.", "--output", "-o")
    ] = None,
    until: Annotated[
        int | None, Option(metavar="YEAR", help="The last training season. Later seasons are held out.")
    ] = None,
    market_weight: Annotated[
        float, Option(help="From 0, fit to results, to 1, fit to closing odds, which are less noisy.")
    ] = 0.0,
    force: Force = False,
    inputs: Inputs = "odds",
    period: Period = "day",
    output_format: TableFormat = "table",
) -> None:
    """Fit a model's settings (hyperparameters), evaluate them on later seasons, and write a preset."""
    from leagues.loaders.season_ranges import list_seasons_since
    from predictor import outputs, tuning
    from predictor.cli import models, tables

    check_outputs(source.list_input_paths(model), [(output, outputs.PRESET)])
    matches = source.load(
        None if until is None else list_seasons_since(until, source.list_history_providers())
    )
    forecaster = models.create_model(model, matches, source.priors)
    result = tuning.tune_and_evaluate(
        matches, forecaster, until, period=period, inputs=inputs, market_weight=market_weight
    )
    notes = list(result.notes)
    if result.preset is not None:
        output = output or tuning.find_unused_path(result.preset)
        result.preset.write(output)
        notes.append(f"Wrote the preset. Use --model {forecaster.name}:preset={output}")
    tables.print_table(result.scores, output_format)
    print_notes(*notes)
