"""Rendering league sections, forecasts and outlooks as HTML."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from backtests.report.pages import create_template_environment
from leagues.diagnostics import strip_remedy
from leagues.synthetic.league import describe_simulated_data
from leagues.teams import get_full_name
from predictor.competitions.projection import SeasonOutlook
from predictor.forecasting.result import Predictions
from predictor.site.cards import build_cards
from predictor.site.formatting import (
    DEFAULT_TITLE,
    TEMPLATE_FILTERS,
    build_slugs,
    format_long_date,
    get_league_title,
)
from predictor.site.output_directory import FRONT_PAGE
from predictor.site.projections import ProjectionView
from predictor.site.section import LeagueSection


def _render_template(name: str, **context: object) -> str:
    environment = create_template_environment(__package__)
    environment.filters |= TEMPLATE_FILTERS
    return environment.get_template(name).render(**context)


def render_site(sections: Sequence[LeagueSection], title: str | None) -> dict[str, str]:
    """Return the HTML of every page by its relative path. Several leagues get a directory each."""
    if len(sections) == 1:
        return _render_section(sections[0], title, has_front_page=False)
    title = title or DEFAULT_TITLE
    slugs = build_slugs(section.league for section in sections)
    credits = dict.fromkeys(credit for section in sections for credit in section.credits)
    pages = {
        FRONT_PAGE: _render_template(
            "front.html", title=title, sections=sections, slugs=slugs, credits=credits
        )
    }
    for section in sections:
        for name, page in _render_section(section, title, has_front_page=True).items():
            pages[f"{slugs[section.league]}/{name}"] = page
    return pages


def _render_section(
    section: LeagueSection, site_title: str | None, *, has_front_page: bool
) -> dict[str, str]:
    all_tabs = (
        (FRONT_PAGE, "This week", True),
        ("ratings.html", "Ratings", not section.ranking.empty),
        ("outlook.html", "Outlook", section.projection is not None),
        ("record.html", "Track record", section.record is not None),
    )
    tabs = {file: title for file, title, has_content in all_tabs if has_content}
    render_page = partial(
        _render_template,
        section=section,
        site_title=site_title,
        brand=site_title if site_title and section.title == DEFAULT_TITLE else section.title,
        has_front_page=has_front_page,
        tabs=tabs,
        credits=section.credits,
        get_name=section.get_team_name,
        links=section.team_pages,
        projection=section.projection,
    )
    pages = {file: render_page(file, title=title, current_page=file) for file, title in tabs.items()}
    for team, file in section.team_pages.items():
        pages[file] = render_page(
            "team.html", title=section.get_team_name(team), current_page=file, team=team
        )
    return pages


def render_forecasts_page(predictions: Predictions, summary: pd.DataFrame, odds_format: str) -> str:
    """Return a standalone page with a card for each forecast, and with the table `summary`."""
    return _render_template(
        "forecasts.html",
        title=f"Forecasts as of {format_long_date(predictions.as_of)}",
        warnings=describe_simulated_data(predictions.table),
        cards=build_cards(predictions, show_market=True, odds_format=odds_format),
        frame=summary,
        odds_format=odds_format,
        notes=list(map(strip_remedy, predictions.notes)),
        get_name=partial(get_full_name, sport=predictions.sport),
        links={},
        projection=None,
    )


def render_outlook_page(outlook: SeasonOutlook, sport: str) -> str:
    """Return a standalone page of `outlook`."""
    return _render_template(
        "standalone_outlook.html",
        title=f"{get_league_title(outlook.league)}: the outlook on {format_long_date(outlook.as_of)}",
        projection=ProjectionView(outlook),
        notes=list(map(strip_remedy, outlook.notes)),
        get_name=partial(get_full_name, sport=sport),
        links={},
    )
