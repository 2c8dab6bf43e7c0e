"""TrueSkill Through Time (Dangauthier et al., 2008) for any number of sides and players."""

from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from leagues.arrays import IntArray
from predictor.models.base.settings import declare_number
from predictor.models.base.state import ModelState, check_codes, check_records, resize_records
from predictor.models.contests.encoding import EncodedContests
from predictor.models.contests.event_loop import (
    Event,
    build_event_kernel,
    count_event,
    get_entrant,
    get_rows,
)
from predictor.models.contests.ordering import Finisher, compute_side_gradient, propagate_order
from predictor.models.contests.trueskill import ProbitModel, compute_skill_noise, forecast_sides
from predictor.models.kernels import chain
from predictor.models.kernels.intrinsics import borrow
from predictor.models.kernels.jit import jit_function, jit_inline, jit_kernel
from predictor.models.kernels.records import Entrant, ParameterRecord, Record, Records


class ChainedEntrant(Entrant):
    node: int
    """The index of its latest node."""


class EntryNode(chain.Node):
    """An entrant's skill at one event. The cavity distribution is that given all the other events."""

    weight: float
    rank: float
    cavity_mean: float
    cavity_variance: float
    position: int
    """The index of its side in the event's finishing order."""
    row: int
    renamed_fields: ClassVar = {"mean": "cavity_mean", "variance": "cavity_variance", "place": "position"}


class EventBoundary(Record):
    stop: int
    """Event e has the nodes from the `stop` of record e to that of record e + 1."""


class ContestGraph(NamedTuple):
    """The factor graph of the events so far."""

    nodes: Records[EntryNode]
    boundaries: Records[EventBoundary]
    entrants: Records[ChainedEntrant]
    event_count: IntArray
    """One element, which each update increments."""
    finishers: Records[Finisher]
    """A workspace for the largest event."""


@jit_function
def _update_messages(graph: ContestGraph, event_index: int, params: ParameterRecord) -> float:
    """Recompute one event's likelihood messages by the TrueSkill update. Return the largest change."""
    nodes = graph.nodes[graph.boundaries[event_index].stop : graph.boundaries[event_index + 1].stop]
    finishers = graph.finishers[: nodes[-1].position + 1]
    for side in finishers:
        side.mean = side.variance = side.player_count = 0.0
    for node in nodes:
        node.cavity_mean, node.cavity_variance = chain.update_cavity(graph.nodes, node)
        side = finishers[node.position]
        side.mean += node.weight * node.cavity_mean
        side.variance += node.weight**2 * (node.cavity_variance + params.beta**2)
        side.player_count += 1
        side.rank = node.rank
    propagate_order(finishers, params.draw_margin)
    max_change = 0.0
    for node in nodes:  # The message is the posterior divided by the cavity distribution.
        gradient, information = compute_side_gradient(finishers[node.position])
        information *= node.weight**2
        scale = 1 / (1 - node.cavity_variance * information)
        tau = (node.weight * gradient + node.cavity_mean * information) * scale
        max_change = max(max_change, node.cavity_variance * abs(tau - node.likelihood_tau))
        chain.set_likelihood(node, graph.entrants, information * scale, tau)
    return max_change


@jit_inline
def _forecast(event: Event[ChainedEntrant], graph: ContestGraph, params: ParameterRecord) -> None:
    forecast_sides(event, None, params)


@jit_inline
def _update(event: Event[ChainedEntrant], graph: ContestGraph, params: ParameterRecord) -> None:
    contests, event_index = event.contests, graph.event_count[0]
    first_node = node_index = graph.boundaries[event_index].stop
    for position, side in enumerate(event.ranked_sides):
        for row in get_rows(event, side):
            entrant, entrant_index = get_entrant(event, row), contests.entrant[row]
            # An entrant on two sides, such as a car, has a node for each, with no process noise between them.
            is_repeat = (
                first_node <= entrant.node < node_index and graph.nodes[entrant.node].team == entrant_index
            )
            noise_variance = 0.0 if is_repeat else compute_skill_noise(event, row, params)
            has_previous = is_repeat or entrant.matches > 0
            chain.link_node(
                graph.nodes, node_index, graph.entrants, entrant_index, has_previous, noise_variance
            )
            node = graph.nodes[node_index]
            node.coefficient = 1.0
            node.forward_mean = params.initial
            node.weight = contests.weight[row]
            node.rank = contests.rank[side]
            node.position = position
            node.row = row
            node_index += 1
    graph.boundaries[event_index + 1].stop = node_index
    graph.event_count[0] += 1
    _update_messages(graph, event_index, params)
    count_event(event)
    chain.smooth_recent(_update_messages, graph, event_index + 1, params)


@jit_kernel
def _smooth_graph(graph: ContestGraph, params: ParameterRecord) -> None:
    chain.smooth_all(_update_messages, borrow(graph), graph.event_count[0], 1e-6, params)


class TrueSkillThroughTime(ProbitModel):
    """TrueSkill with smoothing: later results revise earlier skills. Forecasts use only earlier results."""

    name = "ttt"
    _kernel = build_event_kernel(_forecast, _update)
    _entrant_record = ChainedEntrant
    _drift_setting = "gamma"

    initial: float | None = declare_number(0, "Initial rating")
    deviation: float | None = declare_number(6, "Initial rating deviation", 1e-9, search=(0.2, 6))
    beta: float | None = declare_number(1, "Standard deviation of a performance around the skill", 1e-6)
    gamma: float | None = declare_number(0.03, "Process noise (std) per day", 0, search=(0.001, 0.15))
    draw_rate: float | None = declare_number(0.1, "Probability of a tie between equal sides", 0, 0.99)
    window: float | None = declare_number(
        256, "Maximum number of recent events that are smoothed while walking forward", 0, 1e9
    )
    iterations: float | None = declare_number(
        30, "Maximum number of sweeps of the full smoothing, for ratings and histories", 0
    )

    def history(self, matches: pd.DataFrame, *, smoothed: bool = True) -> pd.DataFrame:
        """Compute each entrant's skill at each of its events. The model is unchanged.

        Args:
            matches: The contests to learn from, starting from an unfitted state.
            smoothed: Whether each skill is conditioned on all the results, or only on those up to its event.

        Returns:
            The columns `date`, `team`, `role` (if the table has roles), `rating` and `deviation`.
        """
        state, history = self._replay_history(matches)
        if not smoothed:
            return history
        nodes = self._smooth(state).nodes
        means, variances = chain.compute_posteriors(nodes[nodes["row"].argsort()])
        return history.assign(rating=means, deviation=np.sqrt(variances))

    def _validate_state(self, state: ModelState) -> None:
        super()._validate_state(state)
        nodes, entrants = check_records(state, "nodes", EntryNode), state.arrays["entrants"]
        stops = check_records(state, "events", EventBoundary)["stop"]
        check_codes(np.append(np.diff(stops), stops), len(nodes) + 1)
        check_codes(nodes["team"], len(entrants))
        check_codes(np.append(entrants["node"], nodes["position"]), max(len(nodes), 1))
        check_codes(np.append(nodes["previous"], nodes["next"]), len(nodes), lowest=-1)

    def _compute_posteriors(self, state: ModelState) -> Records[ChainedEntrant]:
        return self._smooth(state).entrants

    def _smooth(self, state: ModelState) -> ContestGraph:
        """Return a fully smoothed copy of the factor graph."""
        graph = _build_graph(state, len(state.arrays["events"]) - 1, 0)
        graph = graph._replace(nodes=graph.nodes.copy(), entrants=graph.entrants.copy())
        _smooth_graph(graph, self._build_parameter_record(state))
        return graph

    def _build_kernel_inputs(
        self, state: ModelState, table: pd.DataFrame, contests: EncodedContests
    ) -> ContestGraph:
        is_ranked = ~np.isnan(contests.rank) & np.repeat(
            contests.ranked_count > 0, np.diff(contests.event_starts)
        )
        new_node_count = int(np.diff(contests.side_starts)[is_ranked].sum())
        resize_records(state, "nodes", EntryNode, len(state.arrays.get("nodes", ())) + new_node_count)
        event_count = len(state.arrays.get("events", [0])) - 1
        resize_records(
            state, "events", EventBoundary, event_count + 1 + int(np.count_nonzero(contests.ranked_count))
        )
        return _build_graph(state, event_count, contests.max_side_count)


def _build_graph(state: ModelState, event_count: int, side_count: int) -> ContestGraph:
    """Wrap the state's arrays, with a workspace that fits every past event and `side_count` sides."""
    nodes = state.arrays["nodes"]
    finishers = Finisher.create_array(max(side_count, nodes["position"].max(initial=0) + 1))
    return ContestGraph(
        nodes, state.arrays["events"], state.arrays["entrants"], np.array([event_count]), finishers
    )
