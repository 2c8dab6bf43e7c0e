"""The `simulate` command."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import BadParameter, Option

from predictor.cli.options import (
    Inputs,
    OneModel,
    OverrideOptions,
    PageFormat,
    Seed,
    declare_date,
    declare_file,
    parse_numeric_pairs,
)
from predictor.cli.outputs import Force, check_outputs
from predictor.cli.sources import SourceOptions
from predictor.cli.terminal import print_notes

_EMPTY_TABLE_NOTES = {
    "ties": "No knockout tie is both certain and undecided.",
    "swings": "No match listed by then affects an undecided outcome. Add the fixtures, or try --result.",
}


@dataclass
class SimulationOptions:
    """The size of the Monte Carlo simulation, and the rules of the competition."""

    runs: Annotated[int, Option(help="The number of simulated seasons.")] = 20_000
    seed: Seed = 0
    deduct: Annotated[list[str] | None, Option(metavar="TEAM=POINTS", help="A points deduction.")] = None
    top: Annotated[int | None, Option(help="The number of positions that count as the top.")] = None
    relegated: Annotated[int | None, Option(help="The number of relegated teams.")] = None
    meetings: Annotated[int | None, Option(help="How often each pair meets, in your own league.")] = None
    rules: Annotated[Path | None, declare_file("The competition's stages, in TOML.")] = None

    def to_arguments(self) -> dict[str, Any]:
        """Return the options as arguments of `predictor.simulate`."""
        arguments = asdict(self)
        arguments["deductions"] = parse_numeric_pairs("--deduct", arguments.pop("deduct"), "Everton=8")
        return arguments


def simulate(
    source: SourceOptions,
    simulation: SimulationOptions,
    overrides: OverrideOptions,
    model: OneModel = None,
    as_of: Annotated[
        str | None, declare_date("Simulate from the start of this day. [default: today, or a file's end]")
    ] = None,
    season: Annotated[int | None, Option(metavar="YEAR", help="By default the current one.")] = None,
    league: Annotated[str | None, Option(metavar="NAME", help="One league of several.")] = None,
    result: Annotated[
        list[str] | None, Option(metavar='"HOME 2-1 AWAY"', help="A hypothetical result to condition on.")
    ] = None,
    table_name: Annotated[
        Literal["chances", "certain", "ties", "swings", "weeks"], Option("--show", help="The table to print.")
    ] = "chances",
    positions: Annotated[
        bool, Option("--positions", help="Print the probability of every position or seed.")
    ] = False,
    plot: Annotated[Path | None, declare_file("Plot the positions, as PNG, SVG or PDF.")] = None,
    force: Force = False,
    inputs: Inputs = "odds",
    output_format: PageFormat = "table",
) -> None:
    """Simulate the rest of a season or cup (Monte Carlo), for title, playoff and relegation probabilities."""
    import predictor
    from backtests.outputs import PLOT
    from predictor.cli import models, tables

    check_outputs(source.list_input_paths(model), [(plot, PLOT)])
    if positions and table_name != "chances":
        raise BadParameter("it prints a table of its own. Leave out --show.", param_hint="--positions")
    arguments = simulation.to_arguments() | overrides.to_arguments()
    matches = source.load_as_of(as_of) if season is None else source.load([season])
    if source.named_leagues and as_of is None and season is None:
        as_of = "today"  # A league's name means its current season, which the provider may lack.
    arguments |= {
        "model": models.create_model(model, matches, source.priors),
        "as_of": as_of,
        "league": league,
        "season": season,
        "inputs": inputs,
        "results": result or (),
    }
    outlook = predictor.simulate(matches, **arguments)
    if plot:
        from backtests.plots import save_figure

        save_figure(outlook.plot(), plot)
    is_text = output_format in ("table", "markdown")
    if positions:
        table = outlook.places().rename(columns="p_{}".format).reset_index()
    elif table_name == "weeks":
        table = predictor.chances_by_week(matches, **arguments)
    else:
        table = {
            "chances": outlook.in_words() if is_text else outlook.table,
            "certain": outlook.certain.reset_index(),
            "ties": outlook.ties_in_words() if is_text else outlook.ties,
            "swings": outlook.swings,
        }[table_name]
    if output_format == "html" and table_name == "chances" and not positions:
        from predictor.site.pages import render_outlook_page

        tables.write_stdout(render_outlook_page(outlook, matches["sport"].iat[0]))
    else:
        title = f"The outlook of {outlook.league} on {outlook.as_of:%Y-%m-%d}"
        tables.print_table(table, output_format, title, outlook.notes)
    if table.empty and table_name in _EMPTY_TABLE_NOTES:
        print_notes(_EMPTY_TABLE_NOTES[table_name])
    print_notes(*outlook.notes)
