"""The commands that list matches, leagues and models."""

from typing import Annotated

from typer import Argument, Option

from predictor.cli.options import TableFormat, WindowOptions
from predictor.cli.sources import SourceOptions
from predictor.cli.terminal import print_notes


def matches(source: SourceOptions, window: WindowOptions, output_format: TableFormat = "table") -> None:
    """Print the matches as they were read. CSV and JSON have every column."""
    from backtests.walk_forward.window import select_scored_rows
    from leagues.calendar import get_current_season
    from leagues.schema.columns import CORE
    from leagues.synthetic.league import describe_simulated_data
    from predictor.cli.tables import print_table

    is_past = window.season and max(window.season) < get_current_season()
    prices_on = None if is_past else window.end or "today"
    table = source.load(source.list_seasons(window, warm_up=False), warm_up=False, prices_on=prices_on)
    table = table[select_scored_rows(table, **vars(window))]
    if output_format != "table":
        print_table(table, output_format)
    elif "home" in table:
        print_table(table[[name for name in table if name in CORE and table[name].count()]], output_format)
    else:
        print_table(table.drop(columns="side", errors="ignore"), output_format)
    print_notes(*describe_simulated_data(table))


def leagues(
    provider: Annotated[str | None, Option(metavar="NAME", help="Only this provider's leagues.")] = None,
    output_format: TableFormat = "table",
) -> None:
    """List the leagues that can be downloaded, and their providers."""
    import pandas as pd

    from leagues import all_leagues, errors
    from leagues.providers import DOWNLOADS, FEEDS, list_providers
    from predictor.cli.tables import print_table

    if provider is not None:
        errors.require_choice("provider", provider, [*DOWNLOADS, *FEEDS])
    rows = []
    for league in all_leagues():
        feeds = [name for name, feed in FEEDS.items() if league.name in feed.leagues]
        providers = list_providers(league)
        if provider is None or provider in (*providers, *feeds):
            provider_names = " ".join([*(providers or ["files"]), *feeds])
            rows.append((league.name, league.title, league.sport, league.country, provider_names))
    if provider is None:
        rows.append(("demo", "A simulated league", "soccer", "", "built-in"))
        rows.append(("demo-contests", "Simulated contests", "contests", "", "built-in"))
    print_table(pd.DataFrame(rows, columns=["name", "title", "sport", "country", "providers"]), output_format)
    print_notes(
        "football-data is used once you accept its terms, and football-data-org once its key is set."
        " --provider chooses among them. With `files`, results are read only from files that you saved."
    )


def models(
    name: Annotated[str | None, Argument(help="A model whose settings to list.")] = None,
    contests: Annotated[bool, Option("--contests", help="List its settings for contests.")] = False,
    output_format: TableFormat = "table",
) -> None:
    """List the models, or one model's settings (hyperparameters)."""
    from predictor.cli.tables import print_table
    from predictor.models.registry import build_models_table, build_settings_table

    table = build_models_table() if name is None else build_settings_table(name, contests=contests or None)
    print_table(table, output_format)
