"""Warnings about stale, missing or unfitted inputs of a forecast."""

import pandas as pd

import leagues
from leagues.as_of.view import AsOfView
from leagues.diagnostics import Argument, Diagnostic, MessagePart
from leagues.distributions.key_numbers import load_key_number_weights
from leagues.errors import Remedy
from leagues.freshness import find_overdue_fixtures
from leagues.schema.declarations import find_columns
from leagues.schema.metadata import get_metadata
from leagues.sports import Sport
from leagues.synthetic.league import describe_simulated_data
from leagues.text import format_count
from predictor.forecasting.fixtures import list_teams

_STALE_AFTER_DAYS = 21
_MAX_NAMED_LEAGUES = 5
_MAX_NAMED_TEAMS = 10


def _drop_background(matches: pd.DataFrame) -> pd.DataFrame:
    """Drop the leagues that were loaded only to inform the ratings."""
    return matches[~matches["background"]] if "background" in matches else matches


def describe_stale_leagues(matches: pd.DataFrame, day: pd.Timestamp) -> list[str]:
    """Return a warning for each league of `matches` whose last result before `day` is old, newest first."""
    # A background division may be fresh while the league itself is not.
    results = _drop_background(matches[leagues.is_played(matches) & (matches["date"] < day)])
    last_dates = results.groupby("league", observed=True)["date"].max().sort_index(ascending=False)
    stale_dates = last_dates[last_dates < day - pd.Timedelta(days=_STALE_AFTER_DAYS)]
    return [
        Diagnostic(
            f"The last result of {name} is {(day - date).days:,} days old ({date:%Y-%m-%d})."
            " If play went on, the ratings are stale.",
            remedy=_suggest_fresher_source(name, results[results["league"] == name]),
        )
        for name, date in stale_dates.nlargest(_MAX_NAMED_LEAGUES).items()
    ]


def _suggest_fresher_source(name: str, results: pd.DataFrame) -> tuple[MessagePart, ...]:
    """Return the remedy for a stale league. For a download, it is the one that the freshness check gives."""
    if download := get_metadata(results).downloads.get(name):
        instructions = ", or ".join(Remedy(*remedy).instruction for remedy in download["remedies"])
        return (f"To get current data, {instructions}.",) if instructions else ()
    league = leagues.find_league(name)
    # Football-Data's files have odds, so results without any came from another source.
    if league and league.football_data and results["odds_home"].isna().all():
        return (f"{league.name} with ", Argument("provider", "football-data"), " may have newer results.")
    return ()


def describe_stale_ratings(matches: pd.DataFrame, as_of: str | None) -> list[str]:
    """Return `describe_stale_leagues` for the catalogued leagues of `matches`, on `as_of` or else today."""
    if leagues.is_contests(matches) or describe_simulated_data(matches):
        return []
    names = [name for name in matches["league"].unique() if leagues.find_league(str(name))]
    day = AsOfView.build(matches, as_of, allow_stale=True).day
    return describe_stale_leagues(matches[matches["league"].isin(names)], day)


def describe_empty_window(
    upcoming: pd.DataFrame, matches: pd.DataFrame, day: pd.Timestamp, days: int
) -> list[str]:
    """Return notes that no fixture falls in the `days` from `day`, and on the next of `upcoming`, if any."""
    window = "on" if days == 1 else f"in the {format_count(days, 'day')} from"
    note = f"There is no fixture {window} {day:%Y-%m-%d}."
    if len(upcoming):
        return [f"{note} Play resumes on {upcoming['date'].iat[0]:%Y-%m-%d}."]
    dates = _drop_background(matches)["date"]
    last_date = dates.max() if len(dates) else matches["date"].max()
    note = Diagnostic(
        f"{note} The sources end on {last_date:%Y-%m-%d}, and do not say when play resumes.",
        remedy=("Add a fixture list, or set ", Argument("as_of"), "."),
    )
    return [note] if leagues.is_contests(matches) else [note, *describe_stale_leagues(matches, day)]


def describe_data_gaps(view: AsOfView, forecasts: pd.DataFrame) -> list[str]:
    """Return warnings on missing results, stale leagues, postponed fixtures and teams without a result."""
    matches, day = view.matches, view.day
    notes = []
    last_year = _drop_background(matches[matches["date"] >= day - pd.Timedelta(days=365)])
    overdue_dates = find_overdue_fixtures(last_year, day)["date"]
    if len(overdue_dates):
        notes.append(
            f"{format_count(len(overdue_dates), 'result is', 'results are')} missing since"
            f" {overdue_dates.iat[0]:%Y-%m-%d}, so the ratings may be stale."
        )
    notes += describe_stale_leagues(
        matches[matches["league"].isin(forecasts["league"])].assign(background=False), day
    )
    if count := matches["date"][matches["status"] == "postponed"].between(day, forecasts["date"].max()).sum():
        notes.append(f"{format_count(count, 'postponed fixture is', 'postponed fixtures are')} left out.")
    if "new_team" in forecasts and forecasts["new_team"].any():
        rated_teams = set(list_teams(view.results))
        new_teams = [name for name in list_teams(forecasts) if name not in rated_teams]
        names = ", ".join(new_teams[:_MAX_NAMED_TEAMS]) + ("..." if len(new_teams) > _MAX_NAMED_TEAMS else "")
        notes.append(f"Forecast from a newcomer's prior, having no earlier result: {names}.")
    return notes


def describe_unfitted_scores(sport: Sport) -> list[str]:
    """Return a warning if the score distribution of `sport` has no fitted key-number weights."""
    if not sport.is_known or load_key_number_weights(sport).fitted_until:
        return []
    return [f"The scores of {sport.name} have not been fitted, so its spreads and totals are approximate."]


def describe_missing_covariates(fixtures: pd.DataFrame) -> list[str]:
    """Return a warning for each of the user's covariates that some of `fixtures` lack."""
    notes = []
    for name in get_metadata(fixtures).known_before:
        values = fixtures.reindex(columns=find_columns(name, fixtures) or [name])
        if missing_count := values.isna().any(axis=1).sum():
            notes.append(
                f"{name} is missing for {missing_count:,} of the fixtures. kalman and Classifier impute its"
                " mean over earlier matches."
            )
    return notes
