"""The kernel of `lineup`: a Kalman filter, with a diagonal covariance, of players' offence and defence.

Ratings are in points per 48 minutes. A player's loading is the fraction of the game that he plays. The
observations are the game's margin and total, and each player's box score.
"""

import math
from typing import Annotated, ClassVar, NamedTuple

import numpy as np

from leagues.arrays import FloatArray, IntArray
from predictor.models.kernels.encoding import Match
from predictor.models.kernels.jit import jit_expand, jit_function, jit_inline
from predictor.models.kernels.match_loop import Forecast, Game, Posterior, build_match_kernel
from predictor.models.kernels.probit import compute_normal_cdf
from predictor.models.kernels.records import Int32, League, ParameterRecord, Record, Records, Team
from predictor.models.kernels.steps import NO_VARIANCE, count_match
from predictor.models.lineup.players import PLAYERS_ON_COURT, PlayerLine, RaggedLines

_GAME_MINUTES = 48
# An average player's offensive and defensive box-score indices, per 48 minutes.
_MEAN_OFFENCE_INDEX = 17.5
_MEAN_DEFENCE_INDEX = 6.0


class Player(Record):
    offence: float
    defence: float
    variance: float
    """The variance of each of the two ratings."""
    minutes: float
    """An exponential moving average."""
    games: Int32
    missed: Int32
    """The number of his team's games since he last played."""
    team: Int32
    day: Int32
    season: Int32


class LineupTeam(Team):
    team_effect: float
    """The part of its rating that its players do not explain."""
    offence: float
    defence: float
    roster: Annotated[IntArray, "i4", (24,)]
    """Each player's index plus 1, or 0 for an empty slot."""
    renamed_fields: ClassVar = {"own": "team_effect", "squad": "roster"}


class LineupLeague(League):
    home_offset: float
    """The learned addition to the setting `home_advantage`."""
    mean_total: float
    """The running mean of the total points that the players' ratings do not explain."""
    renamed_fields: ClassVar = {"home": "home_offset", "total": "mean_total"}


class LineupInputs(NamedTuple):
    players: Records[Player]
    box_scores: tuple[RaggedLines, RaggedLines]
    """Of the home and the away teams, as are `lineups`."""
    lineups: tuple[RaggedLines, RaggedLines]
    totals: FloatArray
    """The total points of each game."""
    rest_advantage: FloatArray
    """1 where only the away team plays on consecutive days, and -1 where only the home team does."""
    priors: FloatArray
    """(seasons from `first_season`, players, 2): offence and defence from `player_ratings`, or NaN."""
    first_season: int


class Skill(NamedTuple):
    offence: float
    defence: float
    variance: float
    """The variance of each of the two."""


LineupGame = Game[LineupTeam, LineupLeague]


@jit_expand
def _get_lines(table: RaggedLines, game: LineupGame) -> Records[PlayerLine]:
    row = np.int64(game.row)
    return table.lines[table.starts[row] : table.starts[row + 1]]


@jit_inline
def _predict_skill(player_index: int, match: Match, inputs: LineupInputs, params: ParameterRecord) -> Skill:
    """Return a player's skill on the day of `match` (the time update).

    At his first game of a season it reverts toward 0, and then toward his rating in `player_ratings`.
    """
    player = inputs.players[player_index]
    offence = defence = params.newcomer / 2
    variance = params.deviation**2
    if player.games:
        offence, defence = player.offence, player.defence
        variance = player.variance + params.drift**2 * min(max(match.day - player.day, 0), 400)
        if match.season <= player.season:
            return Skill(offence, defence, variance)
    offence *= 1 - params.reversion
    defence *= 1 - params.reversion
    season_index = match.season - inputs.first_season
    if 0 <= season_index < len(inputs.priors):
        prior_offence, prior_defence = inputs.priors[season_index, player_index]
        if not math.isnan(prior_offence):
            weight = params.supplied_weight if player.games else 1.0
            offence += weight * (params.supplied_scale * prior_offence - offence)
            defence += weight * (params.supplied_scale * prior_defence - defence)
    return Skill(offence, defence, variance)


@jit_inline
def _predict_minutes(player: Player, team: LineupTeam, game: LineupGame, params: ParameterRecord) -> float:
    """Return a rostered player's expected minutes, before they are normalised to the length of a game."""
    exponent = params.rotation + params.playoff_rotation if game.is_playoff else params.rotation
    minutes = player.minutes * (player.minutes / 24) ** exponent
    if player.missed and game.match.season <= team.season:
        minutes *= params.comeback * params.comeback_fade ** (player.missed - 1)
    return minutes


@jit_function
def _project_team(
    game: LineupGame, side: int, inputs: LineupInputs, params: ParameterRecord
) -> tuple[float, float]:
    """Return the home (0) or away (1) team's offence and defence, from its line-up or else its roster."""
    team, team_index = (game.away, game.away_index) if side else (game.home, game.home_index)
    players, lineup = inputs.players, _get_lines(inputs.lineups[side], game)
    offence = defence = total_minutes = 0.0
    for slot in range(len(lineup) or len(team.roster)):
        if len(lineup):
            player_index, minutes = lineup[slot].player, lineup[slot].minutes
            if math.isnan(minutes):
                minutes = players[player_index].minutes if players[player_index].games else 15.0
        else:
            player_index = team.roster[slot] - 1
            if player_index < 0 or players[player_index].team != team_index:
                continue
            minutes = _predict_minutes(players[player_index], team, game, params)
        skill = _predict_skill(player_index, game.match, inputs, params)
        offence += minutes * skill.offence
        defence += minutes * skill.defence
        total_minutes += minutes
    scale = PLAYERS_ON_COURT / total_minutes if total_minutes > 0 else 0.0
    team_effect = team.team_effect * params.team_kept if game.match.season > team.season else team.team_effect
    return scale * offence + team_effect / 2, scale * defence + team_effect / 2


@jit_function
def _advance_players(
    box_score: Records[PlayerLine], match: Match, inputs: LineupInputs, params: ParameterRecord
) -> Skill:
    """Apply the time update to the players in a box score, and return their minutes-weighted sum."""
    offence = defence = variance = 0.0
    for line in box_score:
        player = inputs.players[line.player]
        player.offence, player.defence, player.variance = _predict_skill(line.player, match, inputs, params)
        player.day, player.season = match.day, match.season
        player.games += 1
        offence += line.loading * player.offence
        defence += line.loading * player.defence
        variance += line.loading**2 * player.variance
    return Skill(offence, defence, variance)


@jit_function
def _update_players(
    box_score: Records[PlayerLine],
    players: Records[Player],
    scored: float,
    allowed: float,
    margin: float,
    params: ParameterRecord,
) -> None:
    """Apply the measurement updates to one team's players.

    Args:
        box_score: The team's lines.
        players: All the players' records.
        scored: The innovation of the points that the team scored, divided by its variance.
        allowed: The same for the points that it allowed.
        margin: Its final margin.
        params: The model's parameters.
    """
    for line in box_score:
        player, loading = players[line.player], line.loading
        player.offence += player.variance * loading * scored
        player.defence -= player.variance * loading * allowed
        # The box score observes loading * rating, with the noise variance loading * box_noise^2.
        offence_index = 0.7 * line.points + 0.6 * line.assists + 0.1 * line.rebounds - line.turnovers
        defence_index = 0.3 * line.rebounds + 1.5 * line.steals + line.blocks
        on_off = params.on_off * (line.plus_minus - loading * margin)
        minutes_effect = params.minutes_value * (line.minutes - 24) / 24 * loading
        offence = (
            params.box_offence * (offence_index - loading * _MEAN_OFFENCE_INDEX) + on_off + minutes_effect
        )
        defence = params.box_defence * (defence_index - loading * _MEAN_DEFENCE_INDEX) + on_off
        gain = player.variance / (player.variance * loading + params.box_noise**2)
        player.offence += gain * (offence - loading * player.offence)
        player.defence += gain * params.defence_trust * (defence - loading * player.defence)
        player.variance /= 1 + player.variance * (
            loading / params.box_noise**2 + 2 * loading**2 / params.luck**2
        )
        player.minutes += max(params.minutes_learning, 1 / player.games) * (
            _GAME_MINUTES * loading - player.minutes
        )


@jit_inline
def _find_roster_slot(player_index: int, team: LineupTeam, team_index: int, players: Records[Player]) -> int:
    """Return the player's slot, or else the first free one, or else that of the player absent longest."""
    best_slot, max_missed = 0, -1.0
    for slot, member in enumerate(team.roster):
        if member == player_index + 1:
            return slot
        is_free = member == 0 or players[member - 1].team != team_index
        missed = math.inf if is_free else players[member - 1].missed
        if missed > max_missed:
            best_slot, max_missed = slot, missed
    return best_slot


@jit_function
def _update_roster(
    team: LineupTeam, team_index: int, box_score: Records[PlayerLine], players: Records[Player]
) -> None:
    for member in team.roster:
        if member and players[member - 1].team == team_index:
            players[member - 1].missed += 1
    for line in box_score:
        players[line.player].team = team_index
        players[line.player].missed = 0
        team.roster[_find_roster_slot(line.player, team, team_index, players)] = line.player + 1


@jit_inline
def _compute_home_advantage(game: LineupGame, inputs: LineupInputs, params: ParameterRecord) -> float:
    """Return the home team's advantage from the venue and from rest, in points."""
    venue_effect = (params.home_advantage + game.league.home_offset) * game.match.home_indicator
    return venue_effect + params.back_to_back * inputs.rest_advantage[game.row]


@jit_inline
def _forecast(game: LineupGame, inputs: LineupInputs, params: ParameterRecord) -> Forecast:
    home_rating = sum(_project_team(game, 0, inputs, params))
    away_rating = sum(_project_team(game, 1, inputs, params))
    margin = home_rating - away_rating + _compute_home_advantage(game, inputs, params)
    p_home = min(max(compute_normal_cdf(params.sharpness * margin / params.luck), 1e-9), 1 - 1e-9)
    return (p_home, 0.0, 1 - p_home), (home_rating, away_rating)


@jit_inline
def _update(game: LineupGame, inputs: LineupInputs, params: ParameterRecord) -> Posterior:
    match, home, away, league = game.match, game.home, game.away, game.league
    home_box, away_box = _get_lines(inputs.box_scores[0], game), _get_lines(inputs.box_scores[1], game)
    for team in (home, away):
        team.team_effect *= params.team_kept if match.season > team.season else 1 - params.team_fade
    home_skill = _advance_players(home_box, match, inputs, params)
    away_skill = _advance_players(away_box, match, inputs, params)
    home_points = home_skill.offence - away_skill.defence
    away_points = away_skill.offence - home_skill.defence
    expected_margin = (
        home_points
        - away_points
        + home.team_effect
        - away.team_effect
        + _compute_home_advantage(game, inputs, params)
    )
    # tanh bounds the influence of a blowout at two standard deviations.
    innovation = 2 * params.luck * math.tanh((match.margin - expected_margin) / (2 * params.luck))
    total = inputs.totals[game.row] - home_points - away_points
    league.mean_total += (total - league.mean_total) / min(league.matches + 1, 200)
    variance = 2 * (home_skill.variance + away_skill.variance) + params.luck**2
    margin_term = params.score_weight * innovation / variance
    # The total varies with the pace, so it separates offence from defence only weakly.
    total_term = (total - league.mean_total) / (6 * variance)
    for team, team_index, box_score, sign in (
        (home, game.home_index, home_box, 1.0),
        (away, game.away_index, away_box, -1.0),
    ):
        if len(box_score):
            scored, allowed = total_term + sign * margin_term, total_term - sign * margin_term
            _update_players(box_score, inputs.players, scored, allowed, sign * match.margin, params)
            _update_roster(team, team_index, box_score, inputs.players)
        team.team_effect += sign * params.team_learning * innovation
    league.home_offset += match.home_indicator * innovation * params.home_learning
    count_match(home, away, league, match)
    for side, team in enumerate((home, away)):
        team.offence, team.defence = _project_team(game, side, inputs, params)
        team.rating = team.offence + team.defence
    return home.rating, NO_VARIANCE, away.rating, NO_VARIANCE


run_lineups = build_match_kernel(_forecast, _update)
