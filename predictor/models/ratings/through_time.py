"""TrueSkill Through Time for two teams (Dangauthier, Herbrich, Minka and Graepel, 2008)."""

import math
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

import leagues
from backtests.walk_forward.stepping import Bounds
from leagues.arrays import FloatArray, IntArray
from predictor.models.base.encoded import select_results
from predictor.models.base.settings import declare_number
from predictor.models.base.state import ModelState, check_codes, check_records, resize_records
from predictor.models.kernels import chain, probit
from predictor.models.kernels.encoding import EncodedMatches, Match
from predictor.models.kernels.intrinsics import borrow
from predictor.models.kernels.jit import Call, jit_inline, jit_kernel
from predictor.models.kernels.match_loop import Forecast, Game, Posterior, build_match_kernel
from predictor.models.kernels.records import ParameterRecord, Records
from predictor.models.kernels.steps import KernelOutput
from predictor.models.ratings.system import (
    GaussianTeam,
    compute_transition,
    declare_deviation,
    declare_home_advantage,
    declare_newcomer,
    declare_season_deviation,
    declare_tier_gap,
    get_home_advantage,
    get_initial_variance,
    get_season_noise,
)
from predictor.models.ratings.trueskill import (
    BETAS_PER_LOGIT,
    ProbitLeague,
    ProbitSystem,
    forecast_probit,
    get_draw_margin,
    update_probit_league,
)


class ChainedTeam(GaussianTeam):
    node: int
    """The index of its latest node."""


class MatchNode(chain.Node):
    """Match m has the node 2m for the home team, and 2m + 1 for the away team."""

    home_advantage: float
    draw_margin: float
    score_margin: float
    """The home score minus the away score."""
    renamed_fields: ClassVar = {"edge": "home_advantage", "margin": "draw_margin", "result": "score_margin"}


class MatchGraph(NamedTuple):
    """The factor graph of the matches so far."""

    nodes: Records[MatchNode]
    teams: Records[ChainedTeam]
    match_count: IntArray
    """One element, which each update increments. `nodes` may have spare capacity."""


ChainedGame = Game[ChainedTeam, ProbitLeague]


@jit_inline
def _compute_process_noise(team: ChainedTeam, match: Match, params: ParameterRecord) -> float:
    """Return gamma^2 days plus the season noise, or the initial variance for a new team."""
    if team.matches == 0:
        return get_initial_variance(team, params)
    return params.gamma**2 * max(match.day - team.day, 0) + get_season_noise(team, match, params)


@jit_inline
def _compute_prior_variance(team: ChainedTeam, game: ChainedGame, params: ParameterRecord) -> float:
    coefficient = compute_transition(team, game, params)[0] if team.matches else 0.0
    return coefficient**2 * team.variance + _compute_process_noise(team, game.match, params)


@jit_inline
def _update_messages(graph: MatchGraph, match_index: int, params: ParameterRecord) -> float:
    """Recompute one match's likelihood messages by the TrueSkill update. Return the largest change."""
    home, away = graph.nodes[2 * match_index], graph.nodes[2 * match_index + 1]
    home_mean, home_variance = chain.update_cavity(graph.nodes, home)
    away_mean, away_variance = chain.update_cavity(graph.nodes, away)
    c_squared = 2 * params.beta**2 + home_variance + away_variance
    c = math.sqrt(c_squared)
    v, w = probit.compute_truncation_corrections(
        (home_mean - away_mean + home.home_advantage) / c, home.draw_margin / c, home.score_margin
    )
    max_change = 0.0
    for node, mean, variance, sign in (
        (home, home_mean, home_variance, 1.0),
        (away, away_mean, away_variance, -1.0),
    ):
        pi, tau = probit.compute_message(mean, variance, sign * v, w, c_squared)
        max_change = max(
            max_change, variance * abs(tau - node.likelihood_tau), variance * abs(pi - node.likelihood_pi)
        )
        chain.set_likelihood(node, graph.teams, pi, tau)
    return max_change


@jit_inline
def _append_node(
    graph: MatchGraph, node_index: int, team_index: int, game: ChainedGame, params: ParameterRecord
) -> None:
    node, team = graph.nodes[node_index], graph.teams[team_index]
    noise_variance = _compute_process_noise(team, game.match, params)
    chain.link_node(graph.nodes, node_index, graph.teams, team_index, team.matches > 0, noise_variance)
    node.coefficient, node.intercept = compute_transition(team, game, params)
    node.forward_mean = node.coefficient * team.rating + node.intercept
    node.home_advantage = get_home_advantage(game, params)
    node.draw_margin = get_draw_margin(game.league, params)
    node.score_margin = game.match.margin


@jit_inline
def _forecast(game: ChainedGame, graph: MatchGraph, params: ParameterRecord) -> Forecast:
    home_variance = _compute_prior_variance(game.home, game, params)
    away_variance = _compute_prior_variance(game.away, game, params)
    return forecast_probit(game, home_variance, away_variance, params)


@jit_inline
def _update(game: ChainedGame, graph: MatchGraph, params: ParameterRecord) -> Posterior:
    match_index = graph.match_count[0]
    graph.match_count[0] += 1
    _append_node(graph, 2 * match_index, game.home_index, game, params)
    _append_node(graph, 2 * match_index + 1, game.away_index, game, params)
    _update_messages(graph, match_index, params)
    home, away = graph.nodes[2 * match_index], graph.nodes[2 * match_index + 1]
    c = math.sqrt(2 * params.beta**2 + home.forward_variance + away.forward_variance)
    update_probit_league(game, home.forward_mean - away.forward_mean + home.home_advantage, 1 / c, params)
    filtered = game.home.rating, game.home.variance, game.away.rating, game.away.variance
    chain.smooth_recent(_update_messages, graph, match_index + 1, params)
    return filtered


@jit_kernel
def _smooth_graph(graph: MatchGraph, params: ParameterRecord) -> None:
    chain.smooth_all(_update_messages, borrow(graph), graph.match_count[0], 1e-7, params)


class TrueSkillThroughTime(ProbitSystem):
    """TrueSkill with smoothing: later results revise earlier skills. Forecasts use only earlier results."""

    name = "ttt"
    _kernel = build_match_kernel(_forecast, _update)
    _team_record = ChainedTeam

    initial: float | None = declare_number(0, "Mean rating of the top division")
    deviation: float | None = declare_deviation(BETAS_PER_LOGIT, 6)
    beta: float | None = declare_number(1, "Standard deviation of a performance around the skill", 1e-6)
    gamma: float | None = declare_number(0.03, "Process noise (std) per day", 0, search=(0.0002, 0.05))
    season_deviation: float | None = declare_season_deviation(BETAS_PER_LOGIT)
    home_advantage: float | None = declare_home_advantage(BETAS_PER_LOGIT)
    newcomer: float | None = declare_newcomer(BETAS_PER_LOGIT)
    tier_gap: float | None = declare_tier_gap(BETAS_PER_LOGIT)
    window: float | None = declare_number(
        4096, "Maximum number of recent matches that are smoothed while walking forward", 0, 1e9
    )
    iterations: float | None = declare_number(
        30, "Maximum number of sweeps of the full smoothing, for ratings and histories", 0
    )

    def history(self, matches: pd.DataFrame, *, smoothed: bool = True) -> pd.DataFrame:
        """Compute each team's skill at each of its matches. The model is unchanged.

        Args:
            matches: The results to learn from, starting from an unfitted state.
            smoothed: Whether each skill is conditioned on all the results, or only on those up to its match.

        Returns:
            The columns `date`, `team`, `rating` and `deviation`.
        """
        if leagues.is_contests(matches):
            return self.for_contests().history(matches, smoothed=smoothed)  # type: ignore[call-arg]
        if not smoothed:
            return super().history(matches)
        matches = select_results(matches)
        state, encoded, inputs = self.prepare(matches)
        state.settings["window"] = 0.0
        self._advance_encoded(state, encoded, inputs, None)
        means, variances = chain.compute_posteriors(self._smooth(state).nodes)
        return self._build_history_table(
            matches, np.array([means[::2], variances[::2], means[1::2], variances[1::2]])
        )

    def _validate_state(self, state: ModelState) -> None:
        super()._validate_state(state)
        nodes, teams = check_records(state, "nodes", MatchNode), state.arrays["teams"]
        check_codes(nodes["team"], len(teams))
        check_codes(teams["node"], len(nodes))
        check_codes(np.append(nodes["previous"], nodes["next"]), len(nodes), lowest=-1)
        check_codes(state.arrays["leagues"]["matches"].cumsum(), len(nodes) // 2 + 1)

    def _compute_rating_columns(self, state: ModelState) -> dict[str, FloatArray]:
        teams = self._smooth(state).teams
        return {"rating": teams["rating"], "deviation": np.sqrt(teams["variance"])}

    def _smooth(self, state: ModelState) -> MatchGraph:
        """Return a fully smoothed copy of the factor graph."""
        match_count = _count_matches(state)
        nodes = state.arrays["nodes"][: 2 * match_count].copy()
        graph = MatchGraph(nodes, state.arrays["teams"].copy(), np.array([match_count]))
        _smooth_graph(graph, self._build_parameter_record(state))
        return graph

    def _update_kernel_inputs(self, state: ModelState, encoded: EncodedMatches, inputs: None) -> bool:
        is_forecast = math.isnan(encoded.home_score.item())
        return is_forecast or 2 * (_count_matches(state) + 1) <= len(state.arrays["nodes"])

    def _build_kernel_call(
        self, state: ModelState, encoded: EncodedMatches, inputs: None, bounds: Bounds, output: KernelOutput
    ) -> Call:
        match_count = _count_matches(state)
        node_count = 2 * (match_count + int(np.count_nonzero(~np.isnan(encoded.home_score))))
        if "nodes" not in state.arrays or node_count > len(state.arrays["nodes"]):
            # Geometric growth amortises the copying over daily updates.
            resize_records(state, "nodes", MatchNode, node_count + match_count)
        graph = MatchGraph(state.arrays["nodes"], state.arrays["teams"], np.array([match_count]))
        return super()._build_kernel_call(state, encoded, graph, bounds, output)


def _count_matches(state: ModelState) -> int:
    return sum(state.arrays["leagues"]["matches"].tolist())
