"""A Kalman filter over scalar states, with a block-diagonal covariance. It is independent of the sport.

States that are often observed together share a covariance block. A block has a fixed capacity, and any
further state keeps only its marginal variance, so time and memory stay linear in the number of teams.

Notation: m and P are the mean and covariance of the state x, and h is a sparse design vector.
"""

from typing import ClassVar, NamedTuple

from leagues.arrays import FloatArray, IntArray
from predictor.models.kernels.jit import jit_function, jit_inline
from predictor.models.kernels.records import Int32, Record, Records

DIAGONAL_BLOCK = 0
"""The block index of a state that has no covariance with any other."""


class State(Record):
    """One scalar state. `day` and `season` are those of its last time update."""

    mean: float
    variance: float
    """Valid only in `DIAGONAL_BLOCK`. Otherwise the variance is on the diagonal of its block."""
    block: Int32
    slot: Int32
    """Its row and column in that block."""
    day: Int32
    season: Int32
    use_count: Int32
    """The number of time updates so far."""
    group: Int32
    """For a long-term strength, 1 + the index of the team's league. Otherwise 0."""
    renamed_fields: ClassVar = {"page": "block", "uses": "use_count"}


class CovarianceBlock(Record):
    """One block of the block-diagonal covariance."""

    size: Int32
    is_linked: Int32
    """Whether its states have been observed together with states outside it."""
    reference_group: Int32
    """The group whose mean is constrained to 0."""
    renamed_fields: ClassVar = {"open": "is_linked", "top": "reference_group"}


class DesignEntry(Record):
    """One entry of the design vector h, with its state's pending transition to the day of the match.

    The transition is x' = coefficient * x + intercept + N(0, noise_variance).
    """

    state: int
    block: int
    """The covariance block that the state should join."""
    loading: float
    """The entry's value. At 0 the entry is ignored."""
    coefficient: float
    intercept: float
    noise_variance: float
    is_frozen: bool
    """A consider state (Schmidt-Kalman): its variance counts, but it is not updated.

    It must not share a block with an entry that is updated.
    """


class FilterState(NamedTuple):
    """The posterior N(m, P) of all states."""

    states: Records[State]
    blocks: Records[CovarianceBlock]
    covariance: FloatArray
    """Shape (block, slot, slot). Only the lower triangle is maintained, which halves an update's work."""
    state_indices: IntArray
    """Shape (block, slot): the state in each slot."""
    workspace: FloatArray
    """Shape (block, slot)."""


class Normal(NamedTuple):
    mean: float
    variance: float


class LikelihoodTerms(NamedTuple):
    """The first and the negated second derivative of a log likelihood. Both add over observations.

    For a Gaussian observation with noise variance r, they are innovation / r and 1 / r.
    """

    gradient: float
    information: float


@jit_inline
def marginalize_terms(terms: LikelihoodTerms, variance: float, offset: float) -> LikelihoodTerms:
    """Integrate a predictor's prior `variance` out of `terms`, at its prior mean plus `offset`."""
    factor = 1 / (1 + terms.information * variance)
    return LikelihoodTerms((terms.gradient - terms.information * offset) * factor, terms.information * factor)


@jit_inline
def _get_covariance(filter_state: FilterState, first_index: int, second_index: int) -> float:
    first, second = filter_state.states[first_index], filter_state.states[second_index]
    if first.block == DIAGONAL_BLOCK:
        return first.variance if first_index == second_index else 0.0
    if first.block != second.block:
        return 0.0
    return filter_state.covariance[first.block, max(first.slot, second.slot), min(first.slot, second.slot)]


@jit_function
def compute_predictive_moments(filter_state: FilterState, entries: Records[DesignEntry]) -> Normal:
    """Return the moments of h'x after the pending transitions: h'(F m + c) and h'(F P F' + Q) h."""
    mean = variance = 0.0
    for position, entry in enumerate(entries):
        if entry.loading == 0:
            continue
        state = filter_state.states[entry.state]
        mean += entry.loading * (entry.coefficient * state.mean + entry.intercept)
        row_sum = entry.loading * entry.coefficient * _get_covariance(filter_state, entry.state, entry.state)
        if state.block != DIAGONAL_BLOCK:
            for other in entries[:position]:
                covariance = _get_covariance(filter_state, entry.state, other.state)
                row_sum += 2 * other.loading * other.coefficient * covariance
        variance += entry.loading * (entry.coefficient * row_sum + entry.loading * entry.noise_variance)
    return Normal(mean, max(variance, 0.0))


@jit_function
def predict_states(filter_state: FilterState, entries: Records[DesignEntry], day: int, season: int) -> None:
    """Apply the time update to the states of `entries`: m = F m + c, and P = F P F' + Q.

    Each state joins its entry's block if that has a free slot. Each pending transition becomes the identity.
    """
    for entry in entries:
        if entry.loading == 0:
            continue
        state = filter_state.states[entry.state]
        state.mean = entry.coefficient * state.mean + entry.intercept
        state.day = day
        state.season = season
        state.use_count += 1
        if state.block == DIAGONAL_BLOCK and entry.block != DIAGONAL_BLOCK:
            _add_to_block(filter_state, entry.state, entry.block)
        if state.block != entry.block:
            filter_state.blocks[state.block].is_linked = filter_state.blocks[entry.block].is_linked = 1
        if state.block == DIAGONAL_BLOCK:
            state.variance = entry.coefficient**2 * state.variance + entry.noise_variance
        else:
            matrix = filter_state.covariance[state.block]
            variance = entry.coefficient**2 * matrix[state.slot, state.slot] + entry.noise_variance
            if entry.coefficient != 1:
                _scale_row(matrix, state.slot, entry.coefficient, filter_state.blocks[state.block].size)
            matrix[state.slot, state.slot] = variance
        entry.coefficient = 1.0
        entry.intercept = entry.noise_variance = 0.0


@jit_inline
def _add_to_block(filter_state: FilterState, state_index: int, block_index: int) -> None:
    """Give a state the next slot of a block, with zero covariances, unless the block is full."""
    state = filter_state.states[state_index]
    slot = filter_state.blocks[block_index].size
    if slot < filter_state.state_indices.shape[1]:
        filter_state.covariance[block_index, slot, :slot] = 0.0
        filter_state.covariance[block_index, slot, slot] = state.variance
        state.block = block_index
        state.slot = slot
        filter_state.state_indices[block_index, slot] = state_index
        filter_state.blocks[block_index].size += 1


@jit_function
def update_states(
    filter_state: FilterState, entries: Records[DesignEntry], variance: float, terms: LikelihoodTerms
) -> None:
    """Apply the measurement update for one observation of h'x.

    Args:
        filter_state: The filter, after `predict_states` on `entries`.
        entries: The design vector h.
        variance: The predictive variance v of h'x.
        terms: The gradient g and the information i of the observation, at the predictive mean.
    """
    if not terms.information > 0:
        return
    # The Kalman gain is P h i / (1 + i v), and the innovation is g / i.
    gradient, information = marginalize_terms(terms, variance, 0.0)
    states = filter_state.states
    updated_mask = 0  # One bit per entry whose block has been updated.
    for position, entry in enumerate(entries):
        if entry.loading == 0 or entry.is_frozen:
            continue
        state = states[entry.state]
        if state.block == DIAGONAL_BLOCK:
            covariance = entry.loading * state.variance
            state.mean += covariance * gradient
            state.variance -= covariance * covariance * information
        elif not updated_mask >> position & 1:
            matrix = filter_state.covariance[state.block]
            size = filter_state.blocks[state.block].size
            covariances = filter_state.workspace[state.block]  # P h
            covariances[:size] = 0.0
            for later in range(position, len(entries)):
                other = states[entries[later].state]
                if other.block == state.block and entries[later].loading != 0:
                    _add_row(covariances, matrix, other.slot, entries[later].loading, size)
                    updated_mask |= 1 << later
            for slot in range(size):
                # m += P h g / (1 + i v), and P -= P h h' P i / (1 + i v)
                states[filter_state.state_indices[state.block, slot]].mean += covariances[slot] * gradient
                _add_scaled(matrix[slot], covariances, -covariances[slot] * information, slot + 1)


@jit_inline
def _add_scaled(total: FloatArray, values: FloatArray, factor: float, size: int) -> None:
    for slot in range(size):
        total[slot] += factor * values[slot]


@jit_inline
def _add_row(total: FloatArray, matrix: FloatArray, slot: int, factor: float, size: int) -> None:
    """Add `factor` times a row of a symmetric `matrix`. Past the diagonal, the row is stored as a column."""
    _add_scaled(total, matrix[slot], factor, slot)
    for other in range(max(slot, 0), size):  # `max` lets the compiler drop its negative-index checks.
        total[other] += factor * matrix[other, slot]


@jit_inline
def _scale_row(matrix: FloatArray, slot: int, factor: float, size: int) -> None:
    for other in range(slot):
        matrix[slot, other] *= factor
    for other in range(max(slot, 0), size):
        matrix[other, slot] *= factor


@jit_function
def prune_inactive_states(filter_state: FilterState, block_index: int, cutoff_day: int) -> None:
    """Detach from a block each state whose last time update was before `cutoff_day`."""
    for slot in range(filter_state.blocks[block_index].size - 1, -1, -1):
        state = filter_state.states[filter_state.state_indices[block_index, slot]]
        if state.day < cutoff_day:
            detach_from_block(filter_state, state)


@jit_function
def detach_from_block(filter_state: FilterState, state: State) -> None:
    """Drop the covariances of `state` and keep its variance. The block's last state takes over its slot."""
    if state.block == DIAGONAL_BLOCK:
        return
    block = filter_state.blocks[state.block]
    matrix = filter_state.covariance[state.block]
    state_indices = filter_state.state_indices[state.block]
    slot = state.slot
    state.block = DIAGONAL_BLOCK
    state.variance = matrix[slot, slot]
    block.size = last = block.size - 1
    for other in range(last):
        matrix[max(slot, other), min(slot, other)] = matrix[last, last if other == slot else other]
    state_indices[slot] = state_indices[last]
    filter_state.states[state_indices[slot]].slot = slot


@jit_function
def compute_group_mean(filter_state: FilterState, block_index: int, group: int, default: float) -> float:
    """Return the mean of a block's states in `group`, or `default` if it has none."""
    total = count = 0.0
    for slot in range(filter_state.blocks[block_index].size):
        state = filter_state.states[filter_state.state_indices[block_index, slot]]
        if state.group == group:
            total += state.mean
            count += 1
    return total / count if count else default


@jit_function
def apply_sum_to_zero_constraint(
    filter_state: FilterState, block_index: int, group: int, group_mean: float
) -> None:
    """Subtract the average of `group`, whose posterior mean is `group_mean`, from all grouped states.

    With a the weights of that average and u the indicator of grouped states, x' = (I - u a') x. Matches
    identify only differences, so no forecast changes, but the ratings' variances lose the common level's.
    """
    states, state_indices = filter_state.states, filter_state.state_indices[block_index]
    matrix = filter_state.covariance[block_index]
    size = filter_state.blocks[block_index].size
    covariances = filter_state.workspace[block_index]  # P a
    is_grouped = filter_state.workspace[DIAGONAL_BLOCK]  # u
    count = variance = 0.0
    for slot in range(size):
        covariances[slot] = 0.0
        is_grouped[slot] = states[state_indices[slot]].group > 0
        count += states[state_indices[slot]].group == group
    for slot in range(size):
        if states[state_indices[slot]].group == group:
            _add_row(covariances, matrix, slot, 1 / count, size)
    for slot in range(size):
        if states[state_indices[slot]].group == group:
            variance += covariances[slot] / count
    for slot in range(size):
        # P' = P - u (P a)' - (P a) u' + (a' P a) u u'
        states[state_indices[slot]].mean -= group_mean * is_grouped[slot]
        _add_scaled(matrix[slot], covariances, -is_grouped[slot], slot + 1)
        _add_scaled(matrix[slot], is_grouped, variance * is_grouped[slot] - covariances[slot], slot + 1)
