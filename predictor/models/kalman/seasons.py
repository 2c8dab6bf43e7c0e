"""The bookkeeping after a match: season counters, the newcomers' mean, and each league's mean strength."""

from predictor.models.kalman.components import LONG_TERM, get_mean_strength
from predictor.models.kalman.filter import (
    FilterState,
    State,
    apply_sum_to_zero_constraint,
    compute_group_mean,
    prune_inactive_states,
)
from predictor.models.kalman.records import League, Team
from predictor.models.kernels.encoding import Match
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.records import ParameterRecord, Records
from predictor.models.kernels.steps import has_missed_season, is_late_entrant

RECENTRING_INTERVAL = 16
"""The number of a league's matches between two calls of `update_league_centre`."""
_BURN_IN_MATCHES = 25


@jit_inline
def update_team_counters(
    team: Team, states: Records[State], league: League, match: Match, settings: ParameterRecord
) -> None:
    """Count a league match for `team`.

    Leagues differ in how weak their newcomers are, so a newcomer's long-term strength at the end of its
    burn-in updates the league's `newcomer_offset`.
    """
    state = states[team.first_state + LONG_TERM]
    has_league = team.matches > 0 and not team.cup_only
    is_newcomer = has_missed_season(team, league, match) if has_league else is_late_entrant(league, match)
    if is_newcomer:
        team.burn_in_matches = _BURN_IN_MATCHES
    if team.burn_in_matches == 1:
        league.newcomer_count += 1
        residual = (
            state.mean - get_mean_strength(league, settings) - settings.newcomer - league.newcomer_offset
        )
        gain = settings.entry_learning / (1 + settings.entry_learning * min(league.newcomer_count, 20.0))
        league.newcomer_offset += gain * residual
    team.burn_in_matches = max(team.burn_in_matches - 1, 0)
    team.market_regime_countdown = max(team.market_regime_countdown - 1, 0)
    team.season_matches = 1 if match.season > team.season or team.cup_only else team.season_matches + 1
    state.group = match.league + 1


@jit_inline
def update_season_length(home: Team, away: Team, league: League, match: Match, is_playoff: bool) -> None:
    """Track the matches per team. A regular season is assumed to be as long as the previous one."""
    if match.season > league.season:
        league.season_length = league.max_season_matches
        league.max_season_matches = 0
    if not is_playoff and not match.cup:
        season_matches = max(home.season_matches, away.season_matches)
        league.max_season_matches = max(league.max_season_matches, season_matches)


@jit_inline
def update_league_centre(
    filter_state: FilterState, leagues: Records[League], match: Match, settings: ParameterRecord
) -> None:
    """Prune inactive teams from the blocks of the match's league, and estimate its mean strength again.

    The top division of a block that is linked to no other state is constrained to a mean of 0.
    """
    league = leagues[match.league]
    for block_index in range(league.block, league.block + 2):
        prune_inactive_states(filter_state, block_index, match.day - int(settings.idle_days))
    if league.cup:  # Cup-only clubs are measured from their common country state, so a cup needs no mean.
        cutoff_day = match.day - int(2 * settings.abroad_days)
        prune_inactive_states(filter_state, int(settings.country_block), cutoff_day)
        return
    block = filter_state.blocks[league.block]
    group = match.league + 1
    mean = compute_group_mean(filter_state, league.block, group, get_mean_strength(league, settings))
    league.centre = mean + settings.tier_gap * league.depth
    if block.reference_group == 0 or league.depth < leagues[block.reference_group - 1].depth:
        block.reference_group = group
    if block.reference_group == group and not block.is_linked:
        apply_sum_to_zero_constraint(filter_state, league.block, group, league.centre)
        league.centre = 0.0
