"""`predict`: point-in-time forecasts of the upcoming fixtures, with fair odds and stakes."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import leagues
from backtests.betting.staking import Staking
from backtests.betting.valuation import Offers
from backtests.betting.weight_estimation import build_forecast_history
from backtests.odds_columns import add_fair_odds
from backtests.results import IDENTITY_COLUMNS
from backtests.walk_forward.capabilities import get_model_name
from backtests.walk_forward.descriptions import describe_forecasts
from backtests.walk_forward.protocols import (
    MARKET_COLUMNS,
    PROBABILITY_COLUMNS,
    Forecaster,
    clone_model,
    validate_match_forecasts,
)
from leagues.as_of.view import AsOfView
from leagues.diagnostics import Argument, join_diagnostics
from leagues.errors import UserError
from leagues.loaders.files import Source
from leagues.loaders.fixture_list import read_fixture_list
from leagues.markets import is_two_way, market_probabilities, share_overtime
from leagues.schema.columns import get_result_odds_columns
from leagues.schema.declarations import copy_declarations, with_as_of
from leagues.schema.prices import AVERAGE, HANDICAP_ODDS, TOTAL_ODDS
from leagues.schema.visibility import restrict_for_models
from leagues.sports import Sport, get_table_sport
from leagues.synthetic.league import describe_simulated_data
from predictor.forecasting import warnings
from predictor.forecasting.contests import predict_contests
from predictor.forecasting.fixture_list import join_fixture_list
from predictor.forecasting.fixtures import (
    SOURCE_ROW,
    check_distinct_teams,
    find_or_build_fixture,
    get_listed_fixtures,
    orient_neutral_meetings,
    resolve_team,
    select_round,
    select_scores,
)
from predictor.forecasting.lines import add_line_columns
from predictor.forecasting.overrides import describe_overrides, with_news
from predictor.forecasting.quotes import build_offers, parse_user_odds
from predictor.forecasting.result import Predictions, build_empty_offers
from predictor.forecasting.stakes import compute_stakes, describe_missing_odds
from predictor.forecasting.starters import assign_starters, describe_assumed_starters
from predictor.models.registry import create_default_model

_MAX_DAYS = 3660
_MIN_RESULTS_TO_RULE_OUT_DRAWS = 50
"""A sport with a draw probability of 0.1 has no draw in this many results with probability 0.005."""


def predict(
    matches: pd.DataFrame,
    model: Forecaster | None = None,
    *,
    as_of: str | dt.date | None = None,
    days: int = 7,
    round: str | int | None = None,
    fixtures: Source | None = None,
    new_teams: Sequence[str] = (),
    match: tuple[str, str] | None = None,
    neutral: bool = False,
    prices: Sequence[float | None] | None = None,
    line: float | None = None,
    markets: Sequence[str] = (),
    starters: Mapping[str, str] | None = None,
    adjust: Mapping[str, float] | None = None,
    stakes: bool = True,
    inputs: str = "odds",
    staking: Staking | None = None,
    trust: float | None = None,
    running: pd.DataFrame | None = None,
    allow_stale: bool = False,
    **reading: Any,
) -> Predictions:
    """Fit a model to the matches before a day, and forecast the upcoming ones.

    Args:
        matches: The results so far and the fixtures, or a table of contests.
        model: The model, of which a copy is fitted. The default is the one that has done best on such data.
        as_of: The forecast day. Only what was known at its start is used. The default is today.
        days: The forecast window in days, unless `round`, `fixtures` or `match` selects the fixtures.
        round: The name or number of a round, or of an NFL week.
        fixtures: A file or table of your own fixtures, which may have odds and starters.
        new_teams: New teams in `fixtures`, whose names would otherwise be rejected as misspellings.
        match: A home and an away team. Their next listed meeting is forecast, or else a hypothetical one.
        neutral: Whether that `match` is at a neutral venue.
        prices: That match's decimal odds: home, draw and away, or home and away. Any may be None.
        line: Makes `prices` the odds of this total (over, under), or of this handicap for the home team.
        markets: The markets to bet on, of "result", "total" and "handicap". They replace those of `staking`.
        starters: For each team, its quarterback or goalie in its next fixture.
        adjust: For each team, the goals or points per match to add to the model's estimate of its strength.
        stakes: Whether to blend the forecasts with the market, and select bets.
        inputs: What the model learns from: "results", "stats" too, or "odds" too.
        staking: The odds to bet at, and the staking plan. The default is a quarter of the Kelly stake.
        trust: The model's weight in the blend, from 0 to 1. The default is estimated from its track record.
        running: Open bets, with `date`, `home`, `away`, `market`, and `stake` as a fraction of the bankroll.
            They count toward the exposure limits, and their matches get no further bet in that market.
        allow_stale: Forecast even if a downloaded league lacks more than a round of results.
        reading: Options of `leagues.read`, for `fixtures`.

    Returns:
        The forecasts, the offers with their edges and stakes, the fitted model, and notes.

    Raises:
        StaleDataError: A downloaded league is out of date on `as_of`.
        UserError: Arguments conflict, a name is unknown, or there is no result before `as_of`.
    """
    if sum(selector is not None for selector in (round, fixtures, match)) > 1:
        raise UserError(
            "Give only one of ",
            Argument("round"),
            ", ",
            Argument("fixtures"),
            " and ",
            Argument("match"),
            ".",
        )
    for name, is_given, required_name, required in (
        ("prices", prices is not None, "match", match),
        ("neutral", neutral, "match", match),
        ("new_teams", new_teams, "fixtures", fixtures),
        ("line", line is not None, "prices", prices),
    ):
        if is_given and required is None:
            raise UserError(
                Argument(name), " applies only with ", Argument(required_name), ". Give that too."
            )
    if not 1 <= days <= _MAX_DAYS:
        raise UserError(Argument("days"), f" must be from 1 to {_MAX_DAYS}, not {days}.")
    staking = staking or Staking(stake="kelly")
    staking = replace(
        staking, trust=staking.trust if trust is None else trust, markets=markets or staking.markets
    )
    matches = leagues.as_table(matches).reset_index(drop=True)
    view = AsOfView.build(matches, as_of, at_early_odds=staking.is_early, allow_stale=allow_stale)
    if leagues.is_contests(matches):
        if set(staking.markets) - {"result"}:
            raise UserError("Contests have no totals or handicaps. Leave out ", Argument("markets"), ".")
        if round is not None or match or starters or adjust:
            cause = "Contests have no rounds, pairs, starters or margins."
            raise UserError(cause, " Select them by ", Argument("days"), " or ", Argument("fixtures"), ".")
        contests = None if fixtures is None else leagues.read(fixtures, **reading)
        return predict_contests(view, model, days, contests, inputs, staking.trust)

    if match is not None:
        home, away = (resolve_team(name, matches) for name in match)
        check_distinct_teams(home, away)
        view = orient_neutral_meetings(view, home, away)
    sport = get_table_sport(matches)
    notes = describe_simulated_data(matches)
    history = view.history
    user_odds = None
    if fixtures is not None:
        reading["known_before"] = view.data.metadata.known_before
        fixture_list = read_fixture_list(fixtures, sport.name, view.day, **reading)
        new_teams = [new_teams] if isinstance(new_teams, str) else new_teams
        selected, user_odds = join_fixture_list(fixture_list, view, new_teams, notes)
    elif match is not None:
        selected = find_or_build_fixture(view, home, away, notes, neutral=neutral)
        user_odds = None if prices is None else parse_user_odds(prices, sport, staking.markets, line)
    else:
        selected = _select_listed_fixtures(view, days, round, notes)
    if starters:
        selected = assign_starters(selected, starters, view.matches, notes)

    model = create_default_model(matches) if model is None else model
    visible = restrict_for_models([model], history, inputs)
    results = visible[leagues.is_played(visible)].reset_index(drop=True)
    fitted = with_news(clone_model(model), pd.concat([history, selected]) if adjust else history, adjust)
    fitted.update(results)
    label = get_model_name(fitted)
    selected = with_as_of(copy_declarations(selected, matches), view.day).reset_index(drop=True)
    notes += describe_overrides(fitted) + warnings.describe_missing_covariates(selected)
    table = _add_score_step(_forecast_fixtures(fitted, label, selected), results)
    offers = build_offers(table, user_odds, view, notes)
    table = _add_fair_odds(_add_market_columns(table, offers, view), offers, sport, results)
    valued_offers = build_empty_offers()
    if len(table):
        stake_notes: list[str] = []
        is_bet_requested = staking.markets or staking.bookmaker != AVERAGE
        staking = replace(staking, markets=staking.markets or _get_default_markets(user_odds))
        if stakes and len(offers.books):
            track_record = build_forecast_history({label: model}, history, inputs)
            table, valued_offers, stake_notes = compute_stakes(table, offers, track_record, staking, running)
        elif stakes and is_bet_requested:
            stake_notes = [describe_missing_odds(staking)]
        notes += [
            join_diagnostics(describe_forecasts(fitted, label, visible, view.day, tuned=False)),
            *warnings.describe_unfitted_scores(sport),
            *describe_assumed_starters(fitted, table),
            *warnings.describe_data_gaps(view, table),
            *stake_notes,
        ]
    table = table.drop(columns=SOURCE_ROW)
    return Predictions(table, notes, view.day, fitted, inputs, sport.name, valued_offers, offers.consensus)


def _select_listed_fixtures(view: AsOfView, days: int, round_name: object, notes: list[str]) -> pd.DataFrame:
    """Return the fixtures of the next `days`, or else of a round, whose pairings were known in `view`."""
    if round_name is None:
        rows = view.upcoming[view.upcoming["date"] < view.day + pd.Timedelta(days=days)]
    else:
        rows = select_round(view.upcoming, round_name)
    is_undetermined = view.is_undetermined[rows.index]
    if rows.empty:
        notes += warnings.describe_empty_window(view.upcoming, view.matches, view.day, days)
    elif is_undetermined.any():
        notes.append(f"Matches that still depended on other results on {view.day:%Y-%m-%d} are left out.")
    return get_listed_fixtures(view, rows[~is_undetermined])


def _get_default_markets(user_odds: pd.DataFrame | None) -> list[str]:
    """Return "result", and each market in which the user gives odds other than a publisher's average."""
    if user_odds is None:
        return ["result"]
    quoted = user_odds[user_odds["is_quoted"]]
    averaged_markets = quoted["market"][quoted["bookmaker"] == AVERAGE]
    return ["result", *quoted["market"][~quoted["market"].isin(averaged_markets)]]


def _forecast_fixtures(model: Forecaster, label: str, fixtures: pd.DataFrame) -> pd.DataFrame:
    """Return the identity, probability and empty market columns, then the remaining ones."""
    visible = leagues.before_match(fixtures)
    output = pd.DataFrame(columns=PROBABILITY_COLUMNS, dtype=float)
    if len(visible):
        output = validate_match_forecasts(model.predict(visible.copy()), len(visible), label)
    columns = {**visible[IDENTITY_COLUMNS], "model": label, **output[PROBABILITY_COLUMNS]}
    columns |= dict.fromkeys(MARKET_COLUMNS, np.nan)
    for name, values in (*output.items(), *fixtures.items()):
        columns.setdefault(name, values)
    return pd.DataFrame(columns)


def _add_score_step(table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Add the step of fractional scores (0.5, or 0 if continuous), where the sport's scale is learned."""
    scores = select_scores(results).to_numpy()
    if "margin_deviation" in table and (scores % 1).any():
        return table.assign(score_step=0.0 if (scores % 0.5).any() else 0.5)
    return table


def _add_market_columns(table: pd.DataFrame, offers: Offers, view: AsOfView) -> pd.DataFrame:
    """Add the consensus probabilities of the result, and the model's and the market's spread and total."""
    probabilities = offers.consensus.get_quote("result").probabilities
    if offers.consensus.sport.regulation_time:
        probabilities = share_overtime(probabilities)
    table = table.assign(
        **dict(zip(MARKET_COLUMNS, probabilities.T, strict=True)),
        **dict.fromkeys(get_result_odds_columns(), np.nan),
    )
    source_rows = view.matches.reindex(index=table[SOURCE_ROW])
    source_lines = source_rows.reindex(columns=[HANDICAP_ODDS.line, TOTAL_ODDS.line])
    # A line with odds comes only from the consensus, which drops it where the user's odds supersede it.
    for book in (HANDICAP_ODDS, TOTAL_ODDS):
        has_odds = source_rows.reindex(columns=book.prices).notna().any(axis=1)
        source_lines[book.line] = source_lines[book.line].mask(has_odds)
    if view.is_historical:  # They are closing lines.
        source_lines *= np.nan
    return add_line_columns(table, offers.consensus, source_lines.reset_index(drop=True))


def _add_fair_odds(table: pd.DataFrame, offers: Offers, sport: Sport, results: pd.DataFrame) -> pd.DataFrame:
    """Add fair odds. For an unknown sport, the results and odds decide whether the market is two-way."""
    if sport.is_known:
        return add_fair_odds(table, ties_push=sport.is_two_way)
    has_draw_odds = offers.books["draw"].notna().any() or (table["market_draw"] > 0).any()
    has_no_draws = is_two_way(sport, leagues.outcomes(results), market_probabilities(results))
    if has_no_draws and not has_draw_odds and len(results) >= _MIN_RESULTS_TO_RULE_OUT_DRAWS:
        return add_fair_odds(table, ties_push=True).assign(fair_draw=np.nan)
    return add_fair_odds(table)
