"""The commands that run walk-forward backtests: `backtest`, `compare` and `sweep`."""

from dataclasses import dataclass
from itertools import product
from typing import Annotated

from typer import Option

from predictor.cli.options import (
    Inputs,
    Models,
    OverroundMethod,
    Period,
    TableFormat,
    WindowOptions,
    parse_pairs,
)
from predictor.cli.outputs import Force
from predictor.cli.result_output import OutputOptions, StakingOptions
from predictor.cli.sources import SourceOptions
from predictor.cli.terminal import print_notes


@dataclass
class WalkForwardOptions:
    """Arguments of `backtests.run`."""

    inputs: Inputs = "odds"
    period: Period = "day"
    margin: OverroundMethod = "power"
    tune: Annotated[bool, Option("--tune", help="Refit the settings before each scored season.")] = False
    jobs: Annotated[int, Option("--jobs", "-j", help="The number of workers; -1 is one per core.")] = -1
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None

    def __post_init__(self) -> None:
        from backtests.walk_forward.jobs import check_job_count

        check_job_count(self.jobs)


def backtest(
    source: SourceOptions,
    window: WindowOptions,
    walk: WalkForwardOptions,
    output: OutputOptions,
    staking: StakingOptions,
    model: Models = None,
    force: Force = False,
) -> None:
    """Forecast past matches from earlier days alone, and score the forecasts."""
    _run_backtest(source, window, walk, output, staking, model, is_comparison=False)


def compare(
    source: SourceOptions,
    window: WindowOptions,
    walk: WalkForwardOptions,
    output: OutputOptions,
    staking: StakingOptions,
    model: Models = None,
    force: Force = False,
) -> None:
    """Rank every model that suits the sport, with calibration and paired tests."""
    _run_backtest(source, window, walk, output, staking, model, is_comparison=True)


def _run_backtest(
    source: SourceOptions,
    window: WindowOptions,
    walk: WalkForwardOptions,
    output: OutputOptions,
    staking: StakingOptions,
    specs: list[str] | None,
    *,
    is_comparison: bool,
) -> None:
    """Backtest `specs`. A comparison defaults to every suitable model; a backtest adds the base rate."""
    import backtests
    from backtests.walk_forward.capabilities import get_model_name
    from predictor.cli.models import apply_user_inputs, create_models
    from predictor.models import compiling, registry

    output.check_paths(source.list_input_paths(specs))
    staking_arguments = staking.to_arguments()
    matches = source.load(source.list_seasons(window))
    if is_comparison and not specs:
        models = apply_user_inputs(registry.create_suitable_models(matches), matches, source.priors)
    else:
        models = create_models(specs, matches, source.priors)
    if not is_comparison and "base-rate" not in map(get_model_name, models):
        models.append(registry.make_model("base-rate"))
    compiling.compile_ahead(models, matches)
    result = backtests.run(matches, models, **vars(window), **vars(walk))
    output.write_result(result, staking_arguments, default_table="ranking" if is_comparison else "scores")


def sweep(
    source: SourceOptions,
    window: WindowOptions,
    walk: WalkForwardOptions,
    model: Models = None,
    vary: Annotated[
        list[str] | None, Option(metavar="SETTING=A,B,...", help="The values to try, as in k=10,20,30.")
    ] = None,
    output_format: TableFormat = "table",
) -> None:
    """Run a grid search: backtest each league with each model and each combination of settings."""
    import backtests
    from leagues.synthetic.league import describe_simulated_data
    from predictor.cli import models, tables, user_models
    from predictor.models.base.model import Model
    from predictor.models.registry import parse_setting

    league_tables = source.load_each_league(source.list_seasons(window))
    forecasters = models.create_models(model, next(iter(league_tables.values())), source.priors)
    grid = {}
    for name, texts in parse_pairs("--vary", vary, "k=10,20,30").items():
        values = [
            parse_setting(forecaster, name, text)
            if isinstance(forecaster, Model)
            else user_models.parse_literal(text)
            for forecaster, text in product(forecasters, texts.split(","))
        ]
        grid[name] = list(dict.fromkeys(values))
    scores = backtests.sweep(league_tables, forecasters, grid, **vars(window), **vars(walk))
    summary = scores.filter(["model", "matches", "log_loss", "brier", "rps", "gap", "source", *grid])
    tables.print_table(summary if output_format == "table" else scores.drop(columns="notes"), output_format)
    notes = [note for matches in league_tables.values() for note in describe_simulated_data(matches)]
    print_notes(
        *dict.fromkeys([*notes, *scores["notes"]]),
        "The best of many rows is optimistic (selection bias): confirm it on later seasons.",
    )
