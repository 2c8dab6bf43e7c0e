"""Match importance: a late-season covariate for what a team still has to play for in its league table.

There are three races: for the title, for qualification, and against relegation. A team is in a race to the
extent that it could still pass, or be passed by, the rival on the other side of the cutoff. It is then
stronger than a team with nothing at stake. `explain` reports the effect as `at_stake`.
"""

import math

from predictor.models.kalman.filter import LikelihoodTerms
from predictor.models.kalman.records import MAX_TABLE_SIZE, League, Team
from predictor.models.kernels.encoding import Match
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.records import ParameterRecord, Records

_MIN_TABLE_SIZE = 8
_SAFE_FRACTION = 0.85
"""The fraction of a table that is above the relegation zone."""
_MIN_DOUBLE_ROUND_ROBIN_SIZE = 16
"""A league of this many teams has no time for more than two meetings of each pair."""
_SCALE_PRIOR_STD = 0.3
"""The prior standard deviation of `League.importance_scale`, whose prior mean is 1."""


@jit_inline
def _estimate_season_length(league: League, settings: ParameterRecord) -> int:
    """Return the matches per team in this season, or 0 if the last had a split or a second tournament."""
    if not settings.plays_round_robin:
        return league.season_length
    round_length = league.table_size - 1
    if league.table_size >= _MIN_DOUBLE_ROUND_ROBIN_SIZE:
        # The previous season may have been cut short, or have had two more teams.
        return 2 * round_length if league.season_length <= 2 * round_length + 4 else 0
    playoff_matches = league.season_length % round_length
    return league.season_length - playoff_matches if playoff_matches <= 2 else 0


@jit_inline
def compute_match_importance(
    team: Team, teams: Records[Team], league: League, match: Match, settings: ParameterRecord
) -> float:
    """Return the strength that `team` gains from its races in a regular-season `match`."""
    size = league.table_size
    is_member = team.season == match.season == league.season and team.league == match.league
    if not (is_member and _MIN_TABLE_SIZE <= size <= MAX_TABLE_SIZE):
        return 0.0
    season_length = _estimate_season_length(league, settings)
    remaining = season_length - team.season_matches
    if not 1 <= remaining < season_length / 2:
        return 0.0
    time_constant = settings.race_share * season_length
    urgency = math.exp(-(remaining - 1) / time_constant) - math.exp(-(season_length / 2 - 1) / time_constant)
    bandwidth = settings.race_width * math.sqrt(remaining) / season_length  # In wins per match.
    title_cutoff = 2 if league.depth else 1  # A lower division promotes more than its winner.
    qualification_cutoff = min(max(int(settings.places_share * size + 0.5), title_cutoff + 1), size - 1)
    effect = 0.0
    for coefficient, cutoff in (
        (settings.title_race, title_cutoff),
        (settings.places_race, qualification_cutoff),
        (settings.drop_race, int(_SAFE_FRACTION * size + 0.5)),
    ):
        last_above = teams[league.table[cutoff - 1]].win_rate
        rival = teams[league.table[cutoff]].win_rate if team.win_rate >= last_above else last_above
        effect += coefficient * math.exp(-(((team.win_rate - rival) / bandwidth) ** 2) / 2)
    return league.importance_scale * urgency * effect


@jit_inline
def update_importance_scale(league: League, effect: float, terms: LikelihoodTerms) -> None:
    """Take a Newton step on a league's multiplier of match importance.

    Args:
        league: The league of the match.
        effect: The home side's importance effect minus the away side's.
        terms: The marginalised likelihood terms of a strength difference that includes `effect`.
    """
    regressor = effect / league.importance_scale
    league.importance_information += terms.information * regressor**2
    step = terms.gradient * regressor / (league.importance_information + 1 / _SCALE_PRIOR_STD**2)
    league.importance_scale = min(max(league.importance_scale + step, 0.05), 2.0)


@jit_inline
def update_table(
    team_index: int, teams: Records[Team], league: League, margin: float, settings: ParameterRecord
) -> None:
    """Enter a team's `margin` in the league table. Its `season_matches` must already count the match."""
    team = teams[team_index]
    points = 1.0 if margin > 0 else 0.0
    if margin == 0:
        points = 1 / 3 if settings.plays_round_robin else 0.5
    team.win_rate += (points - team.win_rate) / max(team.season_matches, 1)
    size = min(league.table_size, MAX_TABLE_SIZE)
    rank = 0
    while rank < size and league.table[rank] != team_index:
        rank += 1
    if rank == size:
        league.table_size = size + 1
    if league.table_size > MAX_TABLE_SIZE:
        return
    while rank > 0 and teams[league.table[rank - 1]].win_rate < team.win_rate:
        league.table[rank] = league.table[rank - 1]
        rank -= 1
    while rank + 1 < league.table_size and teams[league.table[rank + 1]].win_rate > team.win_rate:
        league.table[rank] = league.table[rank + 1]
        rank += 1
    league.table[rank] = team_index
