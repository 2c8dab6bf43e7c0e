"""The `ratings` and `matchmake` commands."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from predictor.cli.options import (
    Inputs,
    OneModel,
    OverrideOptions,
    PageFormat,
    TableFormat,
    WindowOptions,
    declare_date,
    declare_file,
)
from predictor.cli.outputs import Force, check_outputs
from predictor.cli.sources import SourceOptions
from predictor.cli.terminal import print_notes

_PLOTTED_TEAM_COUNT = 6


def ratings(
    source: SourceOptions,
    overrides: OverrideOptions,
    model: OneModel = None,
    as_of: Annotated[str | None, declare_date("Use only the matches before this day.")] = None,
    show_all: Annotated[bool, Option("--all", help="Include teams that have left the league.")] = False,
    team: Annotated[list[str] | None, Option(metavar="NAME", help="Only these teams.")] = None,
    starters: Annotated[bool, Option("--starters", help="List the quarterbacks or goalies instead.")] = False,
    history: Annotated[bool, Option("--history", help="Print the rating after every match.")] = False,
    plot: Annotated[Path | None, declare_file("Plot the histories, as PNG, SVG or PDF.")] = None,
    start: Annotated[str | None, declare_date("The first day of the plot or history.", "--from")] = None,
    end: Annotated[
        str | None, declare_date("Their last day. A plot shows two seasons by default.", "--to")
    ] = None,
    save: Annotated[Path | None, declare_file("Save the fitted model, for predictor.load.")] = None,
    force: Force = False,
    inputs: Inputs = "odds",
    output_format: PageFormat = "table",
) -> None:
    """Rank the teams, or show the history of their ratings."""
    import leagues
    from backtests.outputs import PLOT
    from backtests.walk_forward import capabilities
    from backtests.walk_forward.descriptions import describe_inputs
    from backtests.walk_forward.protocols import clone_model
    from leagues.as_of.view import AsOfView
    from leagues.schema.metadata import get_metadata
    from leagues.synthetic.league import describe_simulated_data
    from leagues.teams import find_team
    from predictor import outputs, preseason, rankings
    from predictor.cli import models, tables
    from predictor.forecasting.overrides import describe_overrides, with_news
    from predictor.forecasting.starters import describe_assumed_starters
    from predictor.forecasting.warnings import describe_stale_ratings

    if (start or end) and not (plot or history):
        raise BadParameter("they are for --plot or --history. Use --as-of.", param_hint="--from and --to")
    check_outputs(source.list_input_paths(model), [(plot, PLOT), (save, outputs.SAVED_MODEL)])
    loaded = source.load(source.list_seasons(WindowOptions(start=start, end=as_of)), as_of=as_of or "today")
    view = AsOfView.build(loaded, as_of, default_to_latest=True)
    matches = leagues.restrict(view.matches if view.is_latest else view.history, inputs)

    fitted = clone_model(models.create_model(model, matches, source.priors))
    models.require_capabilities(fitted, "ratings", ratings=capabilities.SupportsRatings)
    if history or plot:
        models.require_capabilities(fitted, "ratings", history=capabilities.SupportsHistory)
    if save:
        models.require_capabilities(fitted, "ratings", save=models.SupportsSave)
    # A model with `fit` accepts fixtures too. The minimal protocol promises only played matches.
    fitted.update(
        matches if isinstance(fitted, capabilities.SupportsFit) else matches[leagues.is_played(matches)]
    )
    name = capabilities.get_model_name(fitted)
    centering = rankings.get_centering_options(fitted, matches)
    adjusted = with_news(fitted, matches, **overrides.to_arguments())
    all_teams, prior_notes = preseason.apply_preseason_priors(
        rankings.get_ratings(adjusted, view.day, **centering), fitted, loaded, view.day, **centering
    )
    table = all_teams if show_all else rankings.select_active_teams(all_teams, matches)
    if team:
        aliases = get_metadata(matches).aliases
        names = [find_team(text, all_teams["team"], matches["sport"].iat[0], aliases) for text in team]
        ranks = table.set_index("team").get("rank")
        table = all_teams[all_teams["team"].isin(names)].copy()
        if ranks is not None:
            table["rank"] = table["team"].map(ranks).astype(float)

    if history or plot:
        rating_history = rankings.select_history_window(fitted.history(matches, **centering), start, end)
    if plot:
        from backtests.plots import plot_ratings, save_figure

        title = f"{name} ratings (simulated)" if describe_simulated_data(matches) else f"{name} ratings"
        plotted = rating_history if start else rankings.select_recent_seasons(rating_history, matches)
        plotted_teams = table["team"] if team else table["team"].head(_PLOTTED_TEAM_COUNT)
        save_figure(plot_ratings(plotted, plotted_teams, title), plot)
    if save:
        fitted.save(save)
    notes = [
        *describe_simulated_data(matches),
        f"{name} {describe_inputs(fitted, matches)}",
        *rankings.describe_rating_scale(fitted, matches, **centering),
        *([] if history or starters else prior_notes),
        *describe_overrides(adjusted),
        *([] if starters else describe_assumed_starters(adjusted, table.rename(columns={"team": "home"}))),
        *rankings.describe_ranking(table, 0 if team else len(all_teams) - len(table)),
        *describe_stale_ratings(loaded, as_of),
    ]
    if starters:
        table = rankings.select_active_starters(
            fitted, table["team"], everyone=show_all, as_of=view.day, **centering
        )
    elif history:
        table = rating_history[rating_history["team"].isin(table["team"])]
    elif output_format not in ("csv", "json") and "rank" in table:
        table = table[["rank", *table.columns.drop("rank")]]
    tables.print_table(table, output_format, f"Ratings by {name}", notes)
    print_notes(*notes)


def matchmake(
    source: SourceOptions,
    player: Annotated[
        list[str] | None, Option(metavar="NAME", help="A player in the queue. By default, everyone.")
    ] = None,
    teams: Annotated[bool, Option("--teams", help="Split them into two teams, not into pairs.")] = False,
    model: OneModel = None,
    output_format: TableFormat = "table",
) -> None:
    """Pair players, or split them into two teams, for the most even games."""
    from backtests.walk_forward.capabilities import SupportsFit, SupportsRatings, get_model_name
    from leagues.as_of.view import AsOfView
    from leagues.synthetic.league import describe_simulated_data
    from predictor.cli import models, tables
    from predictor.matchmaking import pair_queue, split_teams

    matches = AsOfView.build(source.load(as_of="today"), default_to_latest=True).matches
    fitted = models.create_model(model, matches, source.priors)
    models.require_capabilities(fitted, "matchmake", fit=SupportsFit, ratings=SupportsRatings)
    fitted.fit(matches)
    table = split_teams(fitted, player) if teams else pair_queue(fitted, player)
    tables.print_table(table, output_format)
    print_notes(*describe_simulated_data(matches), f"The ratings are those of {get_model_name(fitted)}.")
    if teams:
        print_notes("Mean ratings: {:.4g} and {:.4g}.".format(*table.groupby("side")["rating"].mean()))
