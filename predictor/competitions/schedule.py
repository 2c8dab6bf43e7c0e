"""Construction of a `SeasonState`: the matches known on a day, assigned to stages and completed."""

from dataclasses import replace

import pandas as pd

import leagues
from leagues.arrays import BoolArray
from leagues.as_of.pairings import find_undrawn_rows
from leagues.as_of.view import AsOfView
from leagues.diagnostics import Argument, Diagnostic
from leagues.errors import UserError
from leagues.io.dates import parse_day
from leagues.rules.bracket import Bracket
from leagues.rules.limits import MAX_GAMES, MAX_TEAMS
from leagues.rules.schema import Rules, Split, Table
from leagues.schema.columns import SIDES
from leagues.schema.metadata import get_metadata
from leagues.sports import get_table_sport
from leagues.synthetic.league import describe_simulated_data
from leagues.text import format_count
from predictor.competitions import round_robin
from predictor.competitions.alignment import build_alignment, find_named_team
from predictor.competitions.fixed_schedule import build_fixed_schedule
from predictor.competitions.round_robin import MAX_PLAY_OFF_GAMES, RoundRobin, count_games
from predictor.competitions.rounds import label_rounds, list_entrants
from predictor.competitions.season_selection import is_second_half
from predictor.competitions.season_state import SeasonState
from predictor.forecasting.warnings import describe_stale_leagues


def build_season_state(view: AsOfView, season: int, rules: Rules, meetings: int | None = None) -> SeasonState:
    """Return the state of `season` at the start of `view.day`.

    Args:
        view: The matches of one league, in all its seasons.
        season: The year in which the season starts.
        rules: The season's rules.
        meetings: The number of games per pair of teams, overriding that of `rules`.

    Raises:
        UserError: The season was curtailed, or its teams or remaining schedule cannot be determined.
    """
    day = view.day
    history = view.matches
    reference_day = parse_day("today") if view.is_latest else day
    historical_day = day if view.is_historical else None
    rows = _sort_within_days(_select_rows(history, season, rules))
    if rules.halves:
        rows = rows[(rows["date"].dt.year > season) == is_second_half(rows, day)]
    if view.is_past and day <= rows["date"].max():  # No source says when a match was cancelled.
        rows = rows.assign(status=rows["status"].replace("cancelled", "scheduled"))
    _check_not_curtailed(rows, rules, reference_day)
    rows = view.hide_late_inputs(rows.assign(is_played=rows["home_score"].notna() & (rows["date"] < day)))
    if view.is_historical:
        history = history[(history["season"] <= season) | (history["date"] < day)]
    rows = label_rounds(rows, rules, historical_day)
    state = SeasonState(
        sport=get_table_sport(rows),
        league=str(rows["league"].iat[0]),
        season=season,
        day=day,
        start_date=rows["date"].min(),
        rules=rules,
        games=rows[~rows["playoff"]],
        split=rows[:0],
        playoffs=rows[rows["playoff"]],
        upcoming=rows[(rows["date"] >= day) & ~round_robin.is_called_off(rows)],
        countries=_read_countries(rows),
        aliases=get_metadata(view.matches).aliases,
    )
    if any(round_.countries_apart for round_ in rules.knockout.values()) and not state.countries:
        state.notes.append(
            "The sources name no `home_country`, so clubs of one country may be drawn together."
        )
    if rules.table:
        _build_table_schedule(state, rules.table, history, meetings, historical_day)
        if view.is_latest and leagues.is_played(history[history["season"] > season]).any():
            _check_finished_season_complete(state)
    if view.is_historical:
        _drop_undrawn_matches(state)
    state.entrants = list_entrants(state.playoffs, state.rules, state.teams, state.title, state.notes)
    if len(state.teams) > MAX_TEAMS:
        raise UserError(
            f"{state.title} has {len(state.teams)} teams, and the limit is {MAX_TEAMS}. Choose other sources."
        )
    if rules.table and not state.remaining_count:
        state.notes.append("Every league match has been played, so the table is final.")
    elif not describe_simulated_data(rows) and not rules.cup:
        state.notes += describe_stale_leagues(history[history["season"] <= season], reference_day)
    return state


def _select_rows(history: pd.DataFrame, season: int, rules: Rules) -> pd.DataFrame:
    """Return the matches of `season`, without those before the first day that `rules` give it."""
    rows = history[history["season"] == season]
    first_day = pd.Timestamp(rules.starts.get(str(season), rows["date"].min()))
    if rows["date"].max() < first_day:
        raise UserError(
            Diagnostic(
                f"{rows['league'].iat[0]} {season} starts on {first_day:%Y-%m-%d}, and these sources list"
                " only an earlier competition.",
                remedy=(
                    "Add the season's matches, or give that competition's stages with ",
                    Argument("rules"),
                    ".",
                ),
            )
        )
    return rows[rows["date"] >= first_day]


def _sort_within_days(rows: pd.DataFrame) -> pd.DataFrame:
    """Sort each day's matches by team, so that the random draws do not depend on the input order.

    A day on which a team plays twice keeps its order, which may be the order of play.
    """
    appearances = rows.melt("date", list(SIDES))[["date", "value"]]
    keeps_order = rows["date"].isin(appearances["date"][appearances.duplicated()])
    keys = pd.DataFrame({"date": rows["date"], "home": rows["home"].astype("str").mask(keeps_order, "")})
    return rows.loc[keys.sort_values(["date", "home"], kind="stable").index]


def _check_not_curtailed(rows: pd.DataFrame, rules: Rules, day: pd.Timestamp) -> None:
    """Reject a season that had ended early by `day`: a ruling decides it, and some have had no champion."""
    season = rows["season"].iat[0]
    ruling_day = rules.stopped.get(str(season))
    has_cancelled_round = (rows["status"] == "cancelled").sum() >= max(len(count_games(rows)) // 2, 2)
    if has_cancelled_round or (ruling_day and day >= pd.Timestamp(ruling_day)):
        raise UserError(
            Diagnostic(
                f"{rows['league'].iat[0]} {season} was cut short, so a ruling decided its final table.",
                remedy=("To project it, set ", Argument("as_of"), " to a day when it was still in progress."),
            )
        )


def _check_finished_season_complete(state: SeasonState) -> None:
    missing_count = (~state.games["is_listed"]).sum() + max(state.rules.split_games - len(state.split), 0)
    if missing_count:
        raise UserError(
            Diagnostic(
                f"{state.title} is over, but these sources lack {missing_count} of its matches.",
                remedy=("Add them, or project from an earlier day with ", Argument("as_of"), "."),
            )
        )


def _read_countries(rows: pd.DataFrame) -> dict[str, str]:
    """Return each club's country, where `rows` give it."""
    countries: dict[str, str] = {}
    for side in SIDES:
        known = rows.reindex(columns=[side, f"{side}_country"]).dropna().astype(str)
        countries |= {club: country for club, country in known.to_numpy() if country}
    return countries


def _drop_undrawn_matches(state: SeasonState) -> None:
    """Remove the knockout and upcoming matches of `state` whose pairing was not yet set on its day."""
    playoffs = state.playoffs
    if len(playoffs):
        table_games = pd.concat([state.games, state.split]).assign(playoff=False)
        season = pd.concat([playoffs.assign(playoff=True), table_games], ignore_index=True)
        undrawn_rows = find_undrawn_rows(season, state.rules, state.day)
        state.playoffs = playoffs[~season.index[: len(playoffs)].isin(undrawn_rows)]
    key = ["date", *SIDES]
    known = pd.MultiIndex.from_frame(pd.concat([state.games, state.split, state.playoffs])[key])
    state.upcoming = state.upcoming[pd.MultiIndex.from_frame(state.upcoming[key]).isin(known)]


def _build_table_schedule(
    state: SeasonState,
    table: Table,
    history: pd.DataFrame,
    meetings: int | None,
    historical_day: pd.Timestamp | None,
) -> None:
    """Replace `state.games` by the complete schedule of the table stage, listed and imputed."""
    if state.games.empty or len(count_games(state.games)) > MAX_TEAMS:
        raise UserError(f"A season needs league matches among 2 to {MAX_TEAMS} teams. Choose other sources.")
    if table.games:
        games, imputed = build_fixed_schedule(state, table)
    else:
        plan = _plan_round_robin(state, table, history, meetings)
        games, imputed = _build_round_robin(state, plan, history, historical_day)
    if cancelled_count := int((games["status"] == "cancelled").sum()):
        state.notes.append(
            f"{format_count(cancelled_count, 'cancelled match is', 'cancelled matches are')} not played."
        )
    games = games[games["status"] != "cancelled"].assign(is_listed=True)
    is_overdue = ~games["is_played"] & (games["date"] < state.day)
    if is_overdue.any():
        state.notes.append(
            f"{format_count(int(is_overdue.sum()), 'match')} that should have been played"
            " will be simulated too, for lack of a result."
        )
    games["date"] = games["date"].mask(is_overdue, state.day)
    if len(imputed):
        imputed = imputed.assign(**state.constant_columns, playoff=False, is_played=False, is_listed=False)
        games = pd.concat([games, _assign_venues(imputed, state)])
    round_robin.check_game_limit(int((~games["is_played"]).sum()), state.title)
    # One order, whether listed or imputed, so that a seed samples the same scores.
    games = games.astype(dict.fromkeys(SIDES, "str"))
    state.games = games.sort_values([*SIDES, "date"], kind="stable").reset_index(drop=True)


def _plan_round_robin(
    state: SeasonState, table: Table, history: pd.DataFrame, meetings: int | None
) -> RoundRobin:
    """Return the round robin of `state`, and set its alignment. Drop play-offs that do not fit its size."""
    if table.groups:
        state.alignment = build_alignment(state, table, state.games, list(count_games(state.games).index))
        return RoundRobin(
            state.title, state.alignment["group"].to_dict(), meetings or table.meetings, MAX_GAMES
        )
    plan = round_robin.infer_round_robin(state, history, table, meetings)
    state.alignment = build_alignment(state, table, state.games, plan.teams)
    rules = state.rules
    if table.teams not in (0, len(plan.teams)):
        if rules.split or rules.has_final:
            raise UserError(
                Diagnostic(
                    f"These sources name {len(plan.teams)} teams, and {state.title} needs {table.teams}.",
                    remedy=("Check the fixtures, or set table.teams in a file for ", Argument("rules"), "."),
                )
            )
        if rules.knockout:
            state.notes.append(f"The play-offs are for a league of {table.teams} teams, and are not played.")
        state.rules = replace(rules, table=replace(table, deciders=()), knockout={}, chances={}, runaway=None)
    elif rules.split:
        plan = plan._replace(max_extra_games=MAX_GAMES)
    elif rules.knockout:
        title_game_count = Bracket(rules).max_game_count if rules.has_final else 0
        plan = plan._replace(max_extra_games=title_game_count + MAX_PLAY_OFF_GAMES)
    return plan


def _build_round_robin(
    state: SeasonState, plan: RoundRobin, history: pd.DataFrame, historical_day: pd.Timestamp | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the listed and the imputed games of `plan`, and move later ones to the split or the playoffs."""
    related = state.games[:0]
    if state.rules.halves and state.start_date.year > state.season:
        # The second tournament reverses the venues of the first.
        first_half = history[(history["season"] == state.season) & (history["date"] < state.start_date)]
        related = first_half.assign(home=first_half["away"], away=first_half["home"])
    games, extra = round_robin.partition_games(state.games, plan, historical_day)
    if state.rules.split:
        is_split_game = _identify_split_games(extra, state.rules.split, plan)
        state.split = extra[is_split_game]
        extra = extra[~is_split_game]
    state.playoffs = pd.concat([state.playoffs, extra]).sort_values("date", kind="stable")
    imputed = round_robin.impute_fixtures(games, plan, state.day, related)
    if len(imputed):
        state.notes.append(
            f"{format_count(len(imputed), 'fixture is', 'fixtures are')} not listed."
            f" The schedule is imputed, so that each pair meets {format_count(plan.meetings, 'time')}."
        )
    if imputed["is_home_guessed"].any() and not state.rules.neutral:
        state.notes.append(
            f"The home team is a guess in {imputed['is_home_guessed'].sum()} of them."
            " Add the fixtures to correct that."
        )
    return games, imputed


def _identify_split_games(extra: pd.DataFrame, split: Split, plan: RoundRobin) -> BoolArray:
    """Return which `extra` games belong to the split, and not to later play-offs. Few sources mark them."""
    max_games = max(
        meetings * (size - 1) for size, meetings in zip(split.sections, split.meetings, strict=True)
    )
    teams = pd.Series(extra[list(SIDES)].to_numpy().ravel())
    has_games_left = teams.isin(plan.teams) & (teams.groupby(teams).cumcount() < max_games)
    is_within_meetings = round_robin.count_earlier_meetings(extra).to_numpy() < max(split.meetings)
    return has_games_left.to_numpy().reshape(-1, 2).all(axis=1) & is_within_meetings


def _assign_venues(fixtures: pd.DataFrame, state: SeasonState) -> pd.DataFrame:
    """Return `fixtures` with the column `neutral`. At a neutral tournament, only a host nation is at home."""
    if not state.rules.neutral:
        return fixtures.assign(neutral=False)
    hosts = [find_named_team(name, state.teams, state.sport) for name in state.rules.hosts]
    is_home_host, is_away_host = (fixtures[side].isin(hosts) for side in SIDES)
    return fixtures.assign(
        home=fixtures["home"].mask(is_away_host, fixtures["away"]),
        away=fixtures["away"].mask(is_away_host, fixtures["home"]),
        neutral=is_home_host == is_away_host,
    )
