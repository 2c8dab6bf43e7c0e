"""The walk-forward loop of every contest model, and the accessors that its steps use."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from backtests.walk_forward.stepping import Bounds
from leagues.arrays import FloatArray, IntArray
from predictor.models.contests.encoding import EncodedContests
from predictor.models.kernels.intrinsics import borrow
from predictor.models.kernels.jit import jit_expand, jit_inline
from predictor.models.kernels.match_loop import compile_closure
from predictor.models.kernels.records import Entrant, ParameterRecord, Records

Entrant_co = TypeVar("Entrant_co", bound=Entrant, covariant=True)


class Event(NamedTuple, Generic[Entrant_co]):
    """One event, with the arrays that a step reads and writes."""

    contests: EncodedContests
    entrants: Records[Entrant_co]
    day: int
    first_side: int
    stop_side: int
    ranked_sides: IntArray
    """The sides that have a rank, the winner first."""
    performances: FloatArray
    history: FloatArray


class EventLoopArguments(NamedTuple):
    """The arguments of a contest model's kernel."""

    contests: EncodedContests
    inputs: Any
    """What the model's steps need besides the `Event`, such as a workspace."""
    bounds: Bounds
    """The first event of each period, followed by the number of events."""
    entrants: Records[Entrant]
    params: ParameterRecord
    performances: FloatArray
    """Output, (3, sides): the mean and variance of the performance, and the rating. Empty if not needed."""
    history: FloatArray
    """Output, (2, rows): the entrant's rating and variance after the event. Empty if not needed."""


@jit_inline
def get_rows(event: Event[Entrant], side: int) -> range:
    return range(event.contests.side_starts[side], event.contests.side_starts[side + 1])


@jit_inline
def get_entrant(event: Event[Entrant_co], row: int) -> Entrant_co:
    return event.entrants[event.contests.entrant[row]]


@jit_inline
def get_role_scale(event: Event[Entrant], row: int, params: ParameterRecord) -> float:
    """Return the standard deviation of skill in the row's role, relative to the first role."""
    role = event.contests.role[row]
    return 1.0 if role == 0 else params.second_role if role == 1 else params.third_role


@jit_inline
def write_performance(event: Event[Entrant], side: int, mean: float, variance: float, rating: float) -> None:
    """Write the distribution of a side's performance, from which its probabilities are computed."""
    event.performances[0, side], event.performances[1, side], event.performances[2, side] = (
        mean,
        variance,
        rating,
    )


@jit_inline
def count_event(event: Event[Entrant]) -> None:
    """Count the event for its ranked entrants, and write their posteriors to the history."""
    for side in event.ranked_sides:
        for row in get_rows(event, side):
            entrant = get_entrant(event, row)
            entrant.matches += 1
            entrant.day = event.day
            if event.history.shape[1]:
                event.history[0, row], event.history[1, row] = entrant.rating, entrant.variance


@jit_expand
def _get_event(arguments: EventLoopArguments, index: int) -> Event[Entrant]:
    contests = arguments.contests
    first_side, stop_side = contests.event_starts[index], contests.event_starts[index + 1]
    ranked_sides = contests.finishing_order[first_side : first_side + contests.ranked_count[index]]
    return Event(
        contests,
        arguments.entrants,
        contests.day[index],
        first_side,
        stop_side,
        ranked_sides,
        arguments.performances,
        arguments.history,
    )


def build_event_kernel(
    forecast: Callable[[Any, Any, ParameterRecord], None], update: Callable[[Any, Any, ParameterRecord], None]
) -> Callable[[EventLoopArguments], None]:
    """Return a kernel that forecasts every event of a period, then updates on its results, and so on.

    Args:
        forecast: Called as `forecast(event, inputs, params)`. It calls `write_performance` for each side.
        update: Called in the same way for each event with two or more ranked sides. It calls `count_event`.
    """

    def walk_events(arguments: EventLoopArguments) -> None:
        borrowed = borrow(arguments)
        for period in range(len(borrowed.bounds) - 1):
            start, stop = borrowed.bounds[period], borrowed.bounds[period + 1]
            for index in range(start, stop if borrowed.performances.shape[1] else start):
                forecast(_get_event(borrowed, index), borrowed.inputs, borrowed.params)
            for index in range(start, stop):
                if borrowed.contests.ranked_count[index]:
                    update(_get_event(borrowed, index), borrowed.inputs, borrowed.params)

    return compile_closure(walk_events, update.__module__)
