"""The stages of the recursion for one match, in the order in which `run_filter` calls them.

They are expanded in place, because numba optimises a called function again at every level of the call tree.
"""

import math
from typing import NamedTuple

from leagues.arrays import FloatArray
from predictor.models.kalman import (
    calibration,
    countries,
    covariates,
    design,
    importance,
    observations,
    priors,
    recalibration,
    seasons,
    starters,
    statistics,
)
from predictor.models.kalman.components import STARTER, Component
from predictor.models.kalman.filter import (
    DesignEntry,
    FilterState,
    compute_predictive_moments,
    marginalize_terms,
    predict_states,
    update_states,
)
from predictor.models.kalman.records import (
    NO_INDEX,
    League,
    MatchFeatures,
    MatchObservations,
    RecordMatrix,
    Side,
    Starter,
    Team,
    widen_index,
)
from predictor.models.kernels import steps
from predictor.models.kernels.encoding import EncodedMatches, Match, get_match, get_team_records
from predictor.models.kernels.jit import jit_expand
from predictor.models.kernels.link_functions import compute_expected_score
from predictor.models.kernels.records import ParameterRecord, Records


class StateSpaceModel(NamedTuple):
    """The model's parameters and state, as the kernel takes them."""

    filter_state: FilterState
    side_components: RecordMatrix
    """`Component` records, with shape (regime, component)."""
    league_components: Records[Component]
    teams: Records[Team]
    starters: Records[Starter]
    leagues: Records[League]
    statistics: statistics.Statistics
    settings: ParameterRecord
    """The hyperparameters, and the constants of `Kalman._get_constants`."""
    regressions: covariates.UserRegressions | None
    """This and the next two fields are all None unless one of them is in use.

    numba then prunes the functions that take them, and compiles sooner. It does so only where a function
    tests its own argument, which is why each of those starts with that test.
    """
    priors: Records[priors.Prior] | None
    recalibrator: recalibration.Recalibrator | None


class Workspace(NamedTuple):
    """A match's intermediate values. Each array normally has one row, which every match overwrites.

    With one further row per match, each forecast leaves its values in its own row, for vectorised analysis.
    """

    entries: RecordMatrix
    """`DesignEntry` records, with shape (row, entry)."""
    sides: RecordMatrix
    """`Side` records, with shape (row, side)."""
    averages: FloatArray
    """The statistics' moving averages, with shape (row, side, OF_TEAM or OF_STARTER, average)."""
    covariate_effects: FloatArray
    """Shape (row, covariate)."""
    differences: FloatArray
    """The mean strength difference."""
    late_home_advantages: FloatArray


class Step(NamedTuple):
    """The current match: what is known before it, and its row of the workspace."""

    match_index: int
    match: Match
    is_playoff: bool
    is_in_table: bool
    """Whether it counts toward a league table that the model tracks."""
    features: Records[MatchFeatures]
    league: League
    home: Team
    away: Team
    entries: Records[DesignEntry]
    sides: Records[Side]
    averages: FloatArray
    covariate_effects: FloatArray


@jit_expand
def start_step(
    games: EncodedMatches,
    features: RecordMatrix,
    index: int,
    model: StateSpaceModel,
    workspace: Workspace,
    row: int,
    is_update: bool,
) -> Step:
    """Gather the records of match `index`, and handle teams that come from another league."""
    settings, leagues = model.settings, model.leagues
    league_index, day, season, home_indicator, margin, points, is_cup = get_match(games, index)
    league = leagues[league_index]
    home, away = get_team_records(games, model.teams, index)
    has_races = settings.title_race != 0 or settings.places_race != 0 or settings.drop_race != 0
    is_in_table = has_races and not (games.playoff[index] or is_cup)
    for team in (home, away):
        if is_cup or team.matches == 0 or team.league == league_index:
            continue
        if is_update:
            countries.move_to_league(model.filter_state, team, league, leagues)
        elif settings.country_deviation > 0:
            # A fixture with a club of another country is a cup tie, whichever league it names.
            is_cup = countries.is_foreign(team, league, season, model.filter_state.states, leagues)
    sides = workspace.sides[row]
    sides[0].team, sides[1].team = games.home[index], games.away[index]
    return Step(
        index,
        Match(widen_index(league_index), day, season, home_indicator, margin, points, is_cup),
        games.playoff[index],
        is_in_table,
        features[index],
        league,
        home,
        away,
        workspace.entries[row],
        sides,
        workspace.averages[row],
        workspace.covariate_effects[row],
    )


@jit_expand
def build_design(model: StateSpaceModel, step: Step, is_update: bool) -> None:
    """Fill the design vector, and each side's offsets and corrections. No state changes."""
    settings, match = model.settings, step.match
    states = model.filter_state.states
    # In an update, only the optional parts read the corrections.
    needs_statistics = step.averages.size > 0 and (model.regressions is not None or not is_update)
    for side in step.sides:
        team, features = model.teams[side.team], step.features[side.index]
        team_match = countries.to_team_match(team, match)
        opponent_match = countries.to_team_match(step.home if side.index else step.away, match)
        side.season = team_match.season
        side.regime = team.market_regime_countdown > 0
        components = model.side_components[side.regime]

        has_starter = features.starter != NO_INDEX and settings.starter_deviation > 0
        side.named_starter = model.starters[features.starter].state if has_starter else NO_INDEX
        starters.resolve_starter(side, team, components[STARTER], states, match, settings)
        side.rest_effect = design.compute_rest_effect(features.rest_days, settings)
        side.importance_effect = (
            importance.compute_match_importance(team, model.teams, step.league, match, settings)
            if step.is_in_table
            else 0.0
        )
        opponent_league = model.leagues[opponent_match.league]
        design.set_side_entries(
            step.entries, components, side, team, opponent_league, states, model.leagues, team_match, settings
        )
        if needs_statistics:
            averages = step.averages[side.index]
            statistics.set_statistic_corrections(model.statistics, side, team, side.named_starter, averages)
            side.user_correction = covariates.compute_statistic_effect(model.regressions, averages)
        side.correction = side.team_correction + side.starter_correction + side.user_correction

        entries = design.get_strength_entries(step.entries, side)
        if features.prior != NO_INDEX:
            priors.apply_preseason_prior(
                model.priors,
                features.prior,
                model.filter_state,
                entries,
                side,
                model.teams,
                step.league,
                match,
                settings,
            )
        if settings.adaptation:
            side.strength = side.sign * compute_predictive_moments(model.filter_state, entries).mean
            side.recalibration, side.form_recalibration = recalibration.compute_recalibration(
                model.recalibrator, team, side.strength, match, is_update
            )
            side.correction += side.recalibration
    design.set_league_entries(step.entries, model.league_components, states, step.league, match, settings)


@jit_expand
def compute_correction(model: StateSpaceModel, step: Step) -> calibration.ForecastCorrection:
    """Sum the corrections of both sides and of the user's covariates, and store the regressions' inputs."""
    covariate_effect, rate_effect = covariates.set_inputs(
        model.regressions,
        step.match_index,
        step.sides,
        step.match.home_indicator,
        step.averages,
        step.covariate_effects,
    )
    rating_scale, slope = recalibration.get_multipliers(model.recalibrator)
    difference = step.sides[0].correction - step.sides[1].correction + covariate_effect
    return calibration.ForecastCorrection(difference, rate_effect, rating_scale, slope)


@jit_expand
def apply_time_update(model: StateSpaceModel, step: Step) -> None:
    """Advance the match's states to its day."""
    predict_states(model.filter_state, step.entries, step.match.day, step.match.season)
    if step.match.cup:
        for side in step.sides:
            countries.restore_season(model.teams[side.team], model.filter_state.states, side.season)
        if step.sides[0].is_abroad and step.sides[1].is_abroad:  # Two countries meet in this cup.
            step.league.is_domestic_cup = 0


@jit_expand
def predict_step(
    model: StateSpaceModel, step: Step, correction: calibration.ForecastCorrection
) -> calibration.MatchPrediction:
    """Return the predictive distribution of the match, with `correction` added."""
    lateness = 0.0
    if not (step.is_playoff or step.match.cup):
        lateness = calibration.compute_lateness(step.home, step.away, step.league, step.match, model.settings)
    return calibration.predict_match(
        model.filter_state,
        step.entries,
        step.sides,
        step.league,
        step.match.home_indicator,
        step.is_playoff,
        lateness,
        correction,
        model.settings,
    )


@jit_expand
def detect_resting(
    model: StateSpaceModel, step: Step, observed: MatchObservations, prediction: calibration.MatchPrediction
) -> bool:
    """Set each side's `is_resting`. Return whether either rested: the match then measures neither team."""
    for side in step.sides:
        shortfall = side.sign * (prediction.difference.mean - observed.market_difference)
        side.is_resting = not step.is_playoff and starters.is_resting(
            side, model.teams[side.team], shortfall, step.league, step.match, model.settings
        )
    return step.sides[0].is_resting or step.sides[1].is_resting


@jit_expand
def apply_measurement_update(
    model: StateSpaceModel,
    step: Step,
    total: float,
    observed: MatchObservations,
    prediction: calibration.MatchPrediction,
) -> None:
    """Update the three linear predictors, and what is estimated beside them. `total` is the total score."""
    filter_state, settings = model.filter_state, model.settings
    match, league = step.match, step.league
    mean, variance = prediction.difference
    is_domestic = not (step.sides[0].is_abroad or step.sides[1].is_abroad)
    has_odds = not math.isnan(observed.market_difference)

    # The performance is measured against the closing odds if there are any, and else against the prediction.
    baseline = observed.market_difference if has_odds else mean
    difference = baseline + settings.red_card * observed.red_card_difference
    score = observations.compute_score_terms(
        match, observed, difference, prediction, settings.score_weight, settings.result_weight, settings
    )
    shot_offset = settings.shot_home * match.home_indicator - step.home.finishing + step.away.finishing
    shots = observations.compute_shot_terms(observed, difference + shot_offset, settings)
    terms = observations.combine_performance_terms(score, shots, observed, settings)
    if is_domestic and shots.information > 0:
        observations.update_finishing(step.home, step.away, score, shots, settings)
    if is_domestic and step.averages.size:
        innovation = terms.gradient / math.sqrt(terms.information) if terms.information > 0 else 0.0
        _update_statistics(model, step, (match.home_indicator, baseline, innovation))

    if has_odds:
        # The odds summarise all earlier matches, so they replace the performance as the observation.
        if is_domestic:
            residual = marginalize_terms(terms, variance, 0.0).gradient
            points = match.points - compute_expected_score(prediction.probabilities)
            observations.apply_fixed_gain_update(filter_state.states, step.home, residual, points, settings)
            observations.apply_fixed_gain_update(filter_state.states, step.away, -residual, -points, settings)
        terms = observations.compute_market_terms(observed, prediction, settings)
    update_states(filter_state, step.entries[: design.RATE_START], variance, terms)
    importance_effect = step.sides[0].importance_effect - step.sides[1].importance_effect
    if importance_effect:
        importance.update_importance_scale(league, importance_effect, marginalize_terms(terms, variance, 0.0))

    if settings.scoring:
        observations.update_shots_per_goal(league, observed, prediction)
    rate_terms = observations.compute_rate_terms(total, observed, prediction, league, settings)
    rate_entries = step.entries[design.RATE_START : design.DRAW_START]
    update_states(filter_state, rate_entries, prediction.log_rate.variance, rate_terms)
    covariates.update_user_regressions(
        model.regressions,
        step.match_index,
        step.sides,
        match,
        observed,
        prediction,
        terms,
        rate_terms,
        settings,
    )

    if settings.counts_goals:
        draw_terms = observations.compute_draw_terms(match, observed, prediction, settings)
        update_states(
            filter_state, step.entries[design.DRAW_START :], prediction.draw_inflation.variance, draw_terms
        )
    else:
        observations.update_score_moments(league, match, total, observed, prediction, settings)


@jit_expand
def _update_statistics(
    model: StateSpaceModel, step: Step, base_regressors: tuple[float, float, float]
) -> None:
    """Add the match's residual statistics to the moving averages of both teams and their named starters."""
    for side in step.sides:
        statistics.residualize(model.statistics, step.match_index, side, base_regressors)
    for side in step.sides:
        statistics.update_averages(model.statistics, widen_index(model.teams[side.team].first_state), side)
        if side.named_starter != NO_INDEX:
            statistics.update_averages(model.statistics, side.named_starter, side)


@jit_expand
def update_teams(model: StateSpaceModel, step: Step, unit: float) -> None:
    """Record the starters, and store each team's rating with its likely starters, whoever started here."""
    settings, states = model.settings, model.filter_state.states
    for side in step.sides:
        team = model.teams[side.team]
        if side.named_starter != NO_INDEX:
            if settings.starter_moves:
                starter_record = model.starters[step.features[side.index].starter]
                starters.record_transfer(starter_record, side.team, model.teams)
            if not side.is_resting:
                starters.record_start(team, side.named_starter, step.match, settings)
        if step.averages.size:
            averages = step.averages[side.index]
            statistics.set_statistic_corrections(model.statistics, side, team, NO_INDEX, averages)
            user_correction = covariates.compute_statistic_effect(model.regressions, averages)
            team.correction = side.team_correction + side.starter_correction + user_correction
        starter, shift = side.starter, 0.0
        if team.last_starter:
            starter = starters.find_most_likely_starter(team)
            shift = 0.0 if starter == NO_INDEX else starters.compute_mixture_shift(team, starter, states)
        design.set_rating_entries(step.entries, side, starter)
        strength = compute_predictive_moments(
            model.filter_state, design.get_strength_entries(step.entries, side)
        )
        team.rating = unit * (side.sign * strength.mean + shift + team.correction)
        team.variance = unit**2 * strength.variance
        if not step.match.cup:
            seasons.update_team_counters(team, states, step.league, step.match, settings)


@jit_expand
def update_league(model: StateSpaceModel, step: Step) -> None:
    """Update the league's table and counters, and periodically its mean strength."""
    league, match = step.league, step.match
    if step.is_in_table and match.season >= league.season:
        if match.season > league.season:
            league.table_size = 0
        for side in step.sides:
            importance.update_table(side.team, model.teams, league, side.sign * match.margin, model.settings)
    seasons.update_season_length(step.home, step.away, league, match, step.is_playoff)
    steps.count_match(step.home, step.away, league, match)
    if league.matches % seasons.RECENTRING_INTERVAL == 0:
        seasons.update_league_centre(model.filter_state, model.leagues, match, model.settings)
