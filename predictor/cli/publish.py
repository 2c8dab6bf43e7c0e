"""The `publish` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from predictor.cli.options import (
    AsOf,
    Days,
    Inputs,
    OddsFormat,
    OneModel,
    OverrideOptions,
    Starters,
    declare_file,
)
from predictor.cli.season import SimulationOptions
from predictor.cli.sources import SourceOptions, find_source_league
from predictor.cli.terminal import print_notes


def publish(
    source: SourceOptions,
    simulation: SimulationOptions,
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIRECTORY", help="New, empty, or an earlier site.")
    ],
    model: OneModel = None,
    as_of: AsOf = None,
    days: Days = 7,
    league: Annotated[list[str] | None, Option(metavar="NAME", help="Only these leagues.")] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The name of the site.")] = None,
    ledger: Annotated[Path | None, declare_file("Take the track record from this ledger.")] = None,
    stakes: Annotated[bool, Option("--stakes", help="Show the stakes that predict advises.")] = False,
    starter: Starters = None,
    odds: OddsFormat = "decimal",
    inputs: Inputs = "odds",
) -> None:
    """Write a static site with this week's forecasts, ratings, the outlook and the track record."""
    import predictor
    from predictor.cli.models import create_model
    from predictor.site.output_directory import check_output_directory

    check_output_directory(output.expanduser())
    groups = _group_by_sport(source)
    if len(groups) > 1 and source.has_user_inputs:
        raise BadParameter("--covariate, --evidence and --priors are for one sport. Publish it by itself.")
    tables = [group.load_as_of(as_of, days, live_odds=True) for group in groups]
    if source.named_leagues and as_of is None:
        as_of = "today"  # As for simulate, a league's name means its current season.
    site = predictor.publish(
        tables,
        output,
        create_model(model, tables[0], source.priors) if model or len(tables) == 1 else None,
        as_of=as_of,
        days=days,
        league=league or (),
        title=title,
        ledger=ledger,
        stakes=stakes,
        odds=odds,
        inputs=inputs,
        starters=OverrideOptions(starter=starter).to_arguments()["starters"],
        **simulation.to_arguments(),
    )
    print_notes(*site.notes, f"The site has {len(site.pages):,} pages, and opens at {site.index.absolute()}")


def _group_by_sport(source: SourceOptions) -> list[SourceOptions]:
    """Split the sources by sport. Those of one sport are merged, as in every other command."""
    if len(source.sources) == 1 or source.sport:
        return [source]
    groups: dict[str | None, list[str]] = {}
    for name in source.sources:
        groups.setdefault(_detect_sport(name, source), []).append(name)
    unknown = groups.pop(None, [])
    if len(groups) < 2:
        return [source]
    if unknown:
        raise BadParameter(f"{unknown[0]} could be of any of these sports. Publish it with its own.")
    return [replace(source, sources=names) for names in groups.values()]


def _detect_sport(name: str, source: SourceOptions) -> str | None:
    from leagues.loaders import files, sources

    if league := find_source_league(name):
        return league.sport
    if name.lower() in sources.DEMOS:
        from leagues.sports import get_table_sport

        return get_table_sport(sources.DEMOS[name.lower()]()).name
    options = files.build_read_options(None, source.read_options["columns"], source.date_order)
    return next(
        (batch.sport.name for batch in files.read_batches(name, options) if batch.sport.is_known), None
    )
