"""`publish`: choose the leagues, build their sections, and write the site."""

import datetime as dt
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

import leagues
from backtests import Forecaster
from leagues.as_of.view import AsOfView
from leagues.catalog import normalize_league_name
from leagues.diagnostics import Argument
from leagues.errors import UserError, require_choice
from predictor.competitions.projection import check_simulation_options
from predictor.ledger.database import Ledger
from predictor.models.registry import create_default_model
from predictor.site.output_directory import FRONT_PAGE, check_output_directory, write_site
from predictor.site.pages import render_site
from predictor.site.section_builder import SectionBuilder

_MAX_LEAGUES = 60
_ACTIVE_WINDOW = pd.Timedelta(days=400)
"""A league is shown by default if it has a match this near to the as-of day."""


@dataclass(frozen=True)
class Site:
    """A site that was written.

    Attributes:
        index: The front page.
        pages: Every page.
        notes: Diagnostics for the publisher. Readers do not see them.
    """

    index: Path
    pages: list[Path]
    notes: list[str]


def publish(
    matches: pd.DataFrame | Iterable[pd.DataFrame],
    output: str | os.PathLike[str],
    model: Forecaster | None = None,
    *,
    as_of: str | dt.date | None = None,
    days: int = 7,
    league: str | Iterable[str] = (),
    title: str | None = None,
    ledger: str | os.PathLike[str] | None = None,
    stakes: bool = False,
    odds: str = "decimal",
    inputs: str = "odds",
    starters: Mapping[str, str] | None = None,
    runs: int = 20_000,
    seed: int = 0,
    allow_stale: bool = False,
    **season: Any,
) -> Site:
    """Write a static site of the upcoming matches, the ratings, the outlook and the track record.

    Args:
        matches: The results so far and the fixtures. For several sports, give a table of each.
        output: A directory that is new, empty, or holds an earlier site. A failure leaves it as it was.
        model: Clones of it are fitted. The default is the model that has done best on such data.
        as_of: Only what was known at the start of this day is used. The default is today.
        days: The forecast horizon in days.
        league: The leagues to show. The default is all that are still running.
        title: The name of the site.
        ledger: The file from which the track record comes. It is only read.
        stakes: Whether to show the stakes that `predict` advises.
        odds: "decimal", "american" or "fractional".
        inputs: What the model learns from: "results", "stats" too, or "odds" too.
        starters: A team's quarterback or goalie in its next fixture, by the team's name.
        runs: The number of Monte Carlo replications of each season.
        seed: The random seed.
        allow_stale: Publish even if a downloaded league lacks more than a round of results.
        season: For one league, `deductions`, `top`, `relegated`, `meetings` or `rules`, as for `simulate`.

    Returns:
        The paths of the pages, and the notes.

    Raises:
        UserError: An argument is invalid, or `output` cannot be written or holds other files.
        StaleDataError: A downloaded league lacks more than a round of results.
    """
    output_directory = Path(output).expanduser()
    check_output_directory(output_directory)
    require_choice("odds format", odds, ("decimal", "american", "fractional"))
    for name in season:
        require_choice("argument", name, ("deductions", "top", "relegated", "meetings", "rules"))
    check_simulation_options(runs, seed)
    frames = [matches] if isinstance(matches, pd.DataFrame) else matches
    tables = [leagues.as_table(frame) for frame in frames]
    if not tables or any(map(leagues.is_contests, tables)):
        raise UserError("A site needs matches between two sides. For contests, use `predict`.")
    views = [AsOfView.build(table, as_of, allow_stale=True) for table in tables]
    league_names = _select_leagues(views, [league] if isinstance(league, str) else list(league))
    season = {name: value for name, value in season.items() if value not in (None, {})}
    if (season or starters) and sum(map(len, league_names)) > 1:
        raise UserError(
            "Starters, deductions, positions and rules are for one league. Choose it with ",
            Argument("league"),
            ".",
        )
    for table, names in zip(tables, league_names, strict=True):
        for name in names:
            leagues.check_freshness(table, as_of, allow_stale=allow_stale, league=name)
    builder = SectionBuilder(
        as_of, days, inputs, starters, stakes, odds, runs, seed, season, Ledger(ledger) if ledger else None
    )
    sections = []
    for view, names in zip(views, league_names, strict=True):
        if names:
            sections += builder.build_sections(view, names, model or create_default_model(view.matches))
    pages = render_site(sections, title)
    write_site(output_directory, pages)
    paths = [output_directory / name for name in pages]
    return Site(output_directory / FRONT_PAGE, paths, list(dict.fromkeys(builder.notes)))


def _select_leagues(views: list[AsOfView], requested: list[str]) -> list[list[str]]:
    """Return, for each view, the leagues that get a section: those `requested`, or else the active ones."""
    requested = list(dict.fromkeys(map(normalize_league_name, requested)))
    for name in requested:
        require_choice("league", name, [name for view in views for name in view.matches["league"].unique()])
    selected = [
        [name for name in requested if (view.matches["league"] == name).any()]
        if requested
        else _list_active_leagues(view)
        for view in views
    ]
    all_names = [name for names in selected for name in names]
    if not all_names:
        raise UserError(
            "The sources have no match within a year of that day. Change ", Argument("as_of"), "."
        )
    if len(set(all_names)) < len(all_names):
        raise UserError("Two tables hold the same league. Read its sources together.")
    if len(all_names) > _MAX_LEAGUES and not requested:
        raise UserError(
            f"The sources hold {len(all_names):,} leagues. Choose some with ", Argument("league"), "."
        )
    return selected


def _list_active_leagues(view: AsOfView) -> list[str]:
    matches = view.matches[~view.matches["background"]] if "background" in view.matches else view.matches
    dates = matches.groupby("league", sort=False)["date"].agg(["min", "max"])
    is_recent = dates["max"] > min(view.day, dates["max"].max()) - _ACTIVE_WINDOW
    return dates.index[is_recent & (dates["min"] < view.day + _ACTIVE_WINDOW)].tolist()
