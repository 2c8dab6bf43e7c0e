"""The smoother of TrueSkill Through Time (Dangauthier et al., 2008), for matches and for contests.

Each competitor's skill is a Markov chain with one node per event. Expectation propagation passes Gaussian
messages forward and backward along the chains, and recomputes each event's likelihood messages in turn.
A message is a precision, pi, and a precision-adjusted mean, tau = pi * mean.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from leagues.arrays import FloatArray
from predictor.models.kernels.jit import jit_expand, jit_inline
from predictor.models.kernels.probit import apply_message
from predictor.models.kernels.records import ParameterRecord, Record, Records

_SMOOTHING_INTERVAL = 8

MessageUpdate = Callable[[Any, int, ParameterRecord], float]
"""Recomputes the likelihood messages of one event of a factor graph, and returns the largest change."""


class Node(Record):
    """A competitor's skill at one event: coefficient * previous skill + intercept + N(0, noise_variance)."""

    team: int
    """The index of the team or entrant."""
    previous: int
    """The index of its previous node, or -1."""
    next: int
    """The index of its next node, or -1."""
    coefficient: float
    intercept: float
    noise_variance: float
    forward_mean: float
    forward_variance: float
    likelihood_pi: float
    likelihood_tau: float
    backward_pi: float
    backward_tau: float
    renamed_fields: ClassVar = {
        "kept": "coefficient",
        "added": "intercept",
        "noise": "noise_variance",
        "past_mean": "forward_mean",
        "past_variance": "forward_variance",
        "match_pi": "likelihood_pi",
        "match_tau": "likelihood_tau",
        "future_pi": "backward_pi",
        "future_tau": "backward_tau",
    }


def compute_posteriors(nodes: Records[Node]) -> tuple[FloatArray, FloatArray]:
    """Return the posterior mean and variance of each of the `nodes`."""
    return compute_posterior(nodes.view(np.recarray))  # type: ignore[arg-type, return-value]


@jit_inline
def compute_posterior(node: Node) -> tuple[float, float]:
    """Return the mean and variance of the product of the forward, likelihood and backward messages."""
    pi, tau = node.likelihood_pi + node.backward_pi, node.likelihood_tau + node.backward_tau
    return apply_message(node.forward_mean, node.forward_variance, pi, tau)


@jit_inline
def link_node(
    nodes: Records[Node],
    node_index: int,
    competitors: Records[Any],
    competitor_index: int,
    has_previous: bool,
    noise_variance: float,
) -> None:
    """Append a node to a competitor's chain. For a first node, `noise_variance` is the prior variance."""
    node, competitor = nodes[node_index], competitors[competitor_index]
    node.team = competitor_index
    node.previous = competitor.node if has_previous else -1
    node.next = -1
    node.noise_variance = node.forward_variance = noise_variance
    if has_previous:
        nodes[competitor.node].next = node_index
    competitor.node = node_index


@jit_inline
def update_cavity(nodes: Records[Node], node: Node) -> tuple[float, float]:
    """Recompute the node's forward and backward messages from its neighbours.

    Returns:
        The mean and variance of the cavity distribution: the skill given every event but the node's own.
    """
    if node.previous >= 0:
        before = nodes[node.previous]
        mean, variance = apply_message(
            before.forward_mean, before.forward_variance, before.likelihood_pi, before.likelihood_tau
        )
        node.forward_mean = node.coefficient * mean + node.intercept
        node.forward_variance = node.coefficient**2 * variance + node.noise_variance
    if node.next >= 0:
        after = nodes[node.next]
        pi = after.likelihood_pi + after.backward_pi
        tau = after.likelihood_tau + after.backward_tau
        damping = after.coefficient / (1 + pi * after.noise_variance)
        node.backward_pi = after.coefficient * pi * damping
        node.backward_tau = (tau - pi * after.intercept) * damping
    return apply_message(node.forward_mean, node.forward_variance, node.backward_pi, node.backward_tau)


@jit_inline
def set_likelihood(node: Node, competitors: Records[Any], pi: float, tau: float) -> None:
    """Store the node's likelihood message. The posterior of a chain's last node is the current rating."""
    node.likelihood_pi, node.likelihood_tau = pi, tau
    if node.next < 0:
        competitors[node.team].rating, competitors[node.team].variance = compute_posterior(node)


@jit_expand
def _sweep(
    update_messages: MessageUpdate, graph: Any, stop: int, length: int, params: ParameterRecord
) -> float:
    """Update the `length` events before `stop`, backward and then forward. Return the largest change."""
    max_change = 0.0
    for step in range(2 * length):
        event = stop - 1 - step if step < length else stop - 2 * length + step
        max_change = max(max_change, update_messages(graph, event, params))
    return max_change


@jit_expand
def smooth_recent(
    update_messages: MessageUpdate, graph: Any, event_count: int, params: ParameterRecord
) -> None:
    """Sweep once over the latest events, up to `params.window` of them, after every eighth event.

    The length is four times the largest power of two that divides `event_count`, so older events are
    revisited exponentially less often.
    """
    if event_count % _SMOOTHING_INTERVAL == 0:
        length = min(4 * (event_count & -event_count), int(params.window), event_count)
        _sweep(update_messages, graph, event_count, length, params)


@jit_expand
def smooth_all(
    update_messages: MessageUpdate, graph: Any, event_count: int, tolerance: float, params: ParameterRecord
) -> None:
    """Sweep over all events until no change reaches `tolerance` * beta, at most `params.iterations` times."""
    for _ in range(int(params.iterations)):
        if _sweep(update_messages, graph, event_count, event_count, params) < tolerance * params.beta:
            break
