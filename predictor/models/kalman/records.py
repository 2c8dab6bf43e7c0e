"""The records of teams, leagues and starters, of one match's inputs, and of the two sides of a match."""

from typing import Annotated, Any, ClassVar

import numpy as np

from leagues.arrays import FloatArray, IntArray
from predictor.models.kernels import records
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.records import Int32, Record

MAX_CANDIDATES = 4
MAX_TABLE_SIZE = 36
FEATURE_COUNT = 5
"""The number of fields in `recalibration.CalibrationFeatures`."""
NO_INDEX = -1
RecordMatrix = np.ndarray[tuple[int, int], Any]
"""A two-dimensional record array. `Records` describes only one dimension."""


@jit_inline
def widen_index(index: int) -> int:
    """Return `index` as a 64-bit integer. numba compiles a callee again for each integer type."""
    return np.int64(index)  # type: ignore[return-value]


class Team(records.Team):
    """What the model stores per team, besides its states."""

    variance: float
    """The variance of `rating`. Both are as of its last match."""
    finishing: float
    """The part of its strength that does not show in shots."""
    first_state: Int32
    """The state of component c, up to `components.PACE`, has the index `first_state + c`."""
    last_starter: Int32
    """1 + the state index of its last starter, or 0."""
    burn_in_matches: Int32
    """For a newcomer, the matches left until it updates its league's `newcomer_offset`."""
    season_matches: Int32
    market_regime_countdown: Int32
    """The matches for which the `priced_` settings still apply. A match with odds resets it."""
    candidates: Annotated[IntArray, "i8", (MAX_CANDIDATES,)] = 0  # type: ignore[assignment]
    """The state indices of its recent starters, with 0 for an empty slot."""
    start_weights: Annotated[FloatArray, "f8", (MAX_CANDIDATES,)] = 0  # type: ignore[assignment]
    """Each candidate's exponentially decayed count of starts."""
    correction: float = 0.0
    """What statistics added to its strength after its last match."""
    win_rate: float = 0.0
    """Its mean points per match in this regular season, where a win is 1."""
    abroad_state: Int32 = 0
    """The state index of its effect against clubs of other countries, or 0 while there is no cup."""
    recent_residual: float = 0.0
    """This and the next two fields are maintained only by `recalibration`."""
    activity: float = 0.0
    start_of_day_features: Annotated[FloatArray, "f8", (FEATURE_COUNT,)] = 0  # type: ignore[assignment]
    renamed_fields: ClassVar = {
        "state": "first_state",
        "starter": "last_starter",
        "probation": "burn_in_matches",
        "priced": "market_regime_countdown",
        "starts": "start_weights",
        "lean": "correction",
        "abroad": "abroad_state",
        "surprise": "recent_residual",
        "morning": "start_of_day_features",
    }


class League(records.League):
    """What the model stores per league, besides its states."""

    centre: float
    """The mean long-term strength of its teams, plus `tier_gap` for each division above it."""
    newcomer_offset: float
    """The mean deviation of its newcomers from the setting `newcomer`."""
    newcomer_count: float
    draw_count: float
    draw_exposure: float
    """Its matches, each weighted by its draw probability relative to that between equal teams."""
    residual_variance: float
    """The variance of a margin around its expectation, in squared points."""
    shots_per_goal: float
    """The running mean of shots on target per expected goal, over `shot_match_count` matches."""
    shot_match_count: float
    first_state: Int32
    """The state of league component c has the index `first_state + c`."""
    block: Int32
    """The covariance block of strengths. The next block holds paces and scoring rates."""
    season_length: Int32
    """The matches per team in the previous regular season."""
    max_season_matches: Int32
    """The most matches that a team has played in this regular season."""
    total_count: float = 0.0
    """For an unknown scoring scale, the number of total scores in `total_mean` and `total_variance`."""
    total_mean: float = 0.0
    total_variance: float = 0.0
    country_state: Int32 = 0
    """The state index of its country's strength."""
    is_domestic_cup: Int32 = 0
    """Whether it is a cup in which no two countries are known to meet."""
    importance_scale: float = 1.0
    """The estimated multiplier of its match importance effects, with the Fisher information below."""
    importance_information: float = 0.0
    table_size: Int32 = 0
    """The number of teams in this season's table, or `MAX_TABLE_SIZE + 1` if they do not fit."""
    table: Annotated[IntArray, "i4", (MAX_TABLE_SIZE,)] = 0  # type: ignore[assignment]
    """Team indices, by descending `win_rate`."""
    renamed_fields: ClassVar = {
        "entry": "newcomer_offset",
        "entrants": "newcomer_count",
        "draws": "draw_count",
        "evenness": "draw_exposure",
        "luck": "residual_variance",
        "per_goal": "shots_per_goal",
        "counted": "shot_match_count",
        "state": "first_state",
        "page": "block",
        "length": "season_length",
        "longest": "max_season_matches",
        "scored": "total_count",
        "total": "total_mean",
        "country": "country_state",
        "domestic": "is_domestic_cup",
        "race_scale": "importance_scale",
        "race_precision": "importance_information",
        "members": "table_size",
    }


class Starter(Record):
    """A starting quarterback or goalie."""

    state: int
    last_team: int = 0
    """1 + the index of the team that he last started for, or 0."""
    renamed_fields: ClassVar = {"team": "last_team"}


class MatchFeatures(Record):
    """What is known about one side before its match."""

    rest_days: float
    """NaN if unknown."""
    starter: int
    """An index into the `Starter` records, or `NO_INDEX`."""
    prior: int
    """An index into the `Prior` records, or `NO_INDEX`."""


class MatchObservations(Record):
    """What the filter may read only after a match, besides its score. An unknown value is NaN.

    A total is the sum over both sides, and a share is the home team's fraction of it. A `market_` field is
    the value of a linear predictor that the closing odds imply.
    """

    shots_total: float
    shots_share: float
    shots_on_target_total: float
    shots_on_target_share: float
    xg_total: float
    xg_share: float
    nonshot_xg_total: float
    nonshot_xg_share: float
    market_difference: float
    market_log_rate: float
    market_draw_inflation: float
    red_card_difference: float
    """The away team's red cards minus the home team's. It is 0 if unknown, and outside goal sports."""
    importance: float
    """The column `importance`, which weights the observation."""
    result_only: bool
    has_total_line: bool


class Side(Record):
    """The home or the away side of the current match. Effects and corrections are in units of strength."""

    index: int
    """0 for the home side and 1 for the away side."""
    sign: float
    """The loading of its strength in the strength difference: 1 or -1."""
    team: int
    season: int
    """The team's own season. A cup tie falls in the season of the team's league."""
    regime: int
    """1 if the `priced_` settings apply to the team, else 0."""
    is_abroad: bool
    """Whether it is a league club in a cup tie against another country."""
    is_resting: bool
    named_starter: int
    """The state index of the starter that the match names, or `NO_INDEX`."""
    starter: int
    """`named_starter`, or else the state index of the most likely starter, or `NO_INDEX`."""
    starter_shift: float
    """The mean of the mixture over candidates, relative to `starter`."""
    starter_variance: float
    """The variance of that mixture."""
    starter_change_probability: float
    starter_effect: float
    """`starter_shift`, plus the effects of a change of starter and of a regular starter."""
    rest_effect: float
    importance_effect: float
    team_correction: float
    """From the team's statistics that have preset weights."""
    starter_correction: float
    """From its starter's statistics that have preset weights."""
    user_correction: float
    """From the user's statistics."""
    recalibration: float
    correction: float
    """The sum of the four fields above."""
    form_recalibration: float
    """The part of `recalibration` which comes from recent residuals."""
    strength: float
    """Its predicted strength before corrections. Only `recalibration` sets it."""
