"""The `lab` commands, which run simulation experiments."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from predictor.cli.options import (
    Models,
    Seed,
    TableFormat,
    declare_choice,
    declare_file,
    flatten_option_groups,
)
from predictor.cli.outputs import Force, check_outputs, find_model_files
from predictor.cli.terminal import print_notes

app = Typer(help="Run simulations that show how rating systems work and fail.", rich_markup_mode=None)


@dataclass
class ExperimentOptions:
    seed: Seed = 0
    plot: Annotated[Path | None, declare_file("Plot the result, as PNG, SVG or PDF.")] = None
    force: Force = False
    output_format: TableFormat = "table"

    def run_experiment(self, name: str, specs: list[str] | None = None, **settings: object) -> None:
        """Call `predictor.lab.NAME` with the models in `specs` and with `settings`, and print the result."""
        from backtests.outputs import PLOT
        from predictor import lab
        from predictor.cli.tables import print_table
        from predictor.cli.user_models import create_user_model, parse_user_spec

        check_outputs(find_model_files(specs or ()), [(self.plot, PLOT)])
        if specs:
            settings["models"] = [
                create_user_model(user_spec) if (user_spec := parse_user_spec(spec)) else spec
                for spec in specs
            ]
        experiment = getattr(lab, name)(seed=self.seed, **settings)
        if self.plot:
            from backtests.plots import save_figure

            save_figure(experiment.plot(), self.plot)
        print_table(experiment.table, self.output_format)
        print_notes(*experiment.notes)


@app.command()
@flatten_option_groups
def convergence(
    options: ExperimentOptions, model: Models = None, repeats: int = 5_000, games: int = 250
) -> None:
    """Measure how fast ratings converge to the true strengths of five players."""
    options.run_experiment("convergence", model, repeats=repeats, games_played=games)


@app.command()
@flatten_option_groups
def population(
    options: ExperimentOptions,
    model: Models = None,
    players: int = 1_000,
    rounds: int = 400,
    pairing: Annotated[Literal["rating", "random"], declare_choice("How opponents are paired.")] = "rating",
    churn: Annotated[bool, Option(help="Players quit, and newcomers replace them.")] = True,
    learning: Annotated[bool, Option(help="Players improve with experience.")] = True,
) -> None:
    """Simulate an online game's ladder under plain, newcomer-k, floor, resets, hidden-pool or any model."""
    options.run_experiment(
        "population", model, players=players, rounds=rounds, pairing=pairing, churn=churn, learning=learning
    )


@app.command()
@flatten_option_groups
def discover(options: ExperimentOptions, samples: int = 2_000, generations: int = 12) -> None:
    """Repeat the symbolic regression behind Beta Elo."""
    options.run_experiment("discover", samples=samples, generations=generations)
