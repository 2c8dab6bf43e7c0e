"""The traits of each sport. Other code tests a trait, and never a sport's name."""

from dataclasses import dataclass
from enum import Enum

import pandas as pd

from leagues.errors import require_choice


class Draws(Enum):
    """How a sport and its result market treat a tied score."""

    PRICED = "a draw is a result of its own, with a price"
    PUSH = "a tie is rare, and returns the stake"
    NEVER = "play goes on until somebody wins"
    UNKNOWN = "inferred from the matches"


class Scoring(Enum):
    """The family of a sport's score distribution: Poisson-like goals, or near-normal points."""

    GOALS = "a few a match, which are counted as rare events"
    POINTS = "so many that the margin is near normal"
    UNKNOWN = "on any scale"


@dataclass(frozen=True, kw_only=True)
class Sport:
    """The rules, calendar, markets and measured constants of a sport."""

    name: str
    draws: Draws
    scoring: Scoring
    regulation_time: bool = False
    """Overtime is nearly a coin toss for one goal, so models and three-way odds use the regulation score."""
    decides_playoffs: bool = False
    """An ordinary match may be tied, but one in the playoffs goes on until somebody wins."""
    usual_score: float = 0.0
    """The mean score of one team, or 0 if unknown."""
    highest_score: float = 1e12
    """The largest valid score. A larger one is an input error."""
    margin_deviation: float = 0.0
    """The standard deviation of the margin in points around its expectation, or 0 if unknown."""
    priced_deviation: float = 0.0
    """The standard deviation at which moneylines and spreads agree, if key numbers make it differ."""
    min_matches_for_resting: int = 0
    """If teams rest players in the last regular-season match, the minimum match count of a season."""
    player_minutes: bool = False
    """Five players are on court at a time, and box scores give each player's minutes."""
    first_month: int = 7
    """The month in which a new season is taken to start."""
    season_start: tuple[int, int] = (8, 15)
    """The month and day of a season's first matches, typically."""
    calendar_varies: bool = False
    """Some of its leagues play through the summer, so that their seasons are calendar years."""
    national_teams: bool = False
    """Its national teams meet in the league `internationals`, which has presets of its own."""
    has_rest_effect: bool = False
    """The schedule is tight enough for days of rest to matter."""
    plays_series: bool = False
    """Two teams may meet on consecutive days, so two sources' games a day apart are different games."""
    late_season_end_dates: tuple[str, ...] = ()
    """The last days of the seasons that ran on past June."""
    timezone: str | None = None
    """The time zone of its dates, if the whole sport uses one."""
    typical_overround: float = 0.04
    """The typical overround of the result market."""
    handicap_name: str = "spread"
    """What its bookmakers call a handicap."""
    line_step: float = 0.5
    """The spacing of adjacent lines."""
    fixed_handicaps: tuple[float, ...] = ()
    """The handicaps that are offered whoever plays. Without any, they lie around the expected margin."""
    fixed_totals: tuple[float, ...] = ()
    """The totals that are offered whoever plays, beside those around the expected total."""
    score_markets: bool = False
    """Bookmakers offer the markets correct score and both teams to score."""
    one_league: bool = False
    """Its matches follow the rules of the league that it is named after, whatever a file calls that."""
    elo_strength_std: float = 0.56
    """The standard deviation, in log-odds, of rest-of-season strength around the Elo rating, up to 2018.

    `benchmarks/fit_outlooks.py` measures this and the next three. An unmeasured sport takes the NFL's.
    """
    excess_strength_std: float | None = None
    """The same around `kalman`'s ratings, in excess of half of that model's own variance.

    If it is None, a season projection uses a model's standard deviations unchanged.
    """
    mean_reversion: float = 0.0
    """Mean reversion: the fraction of a strength difference that is lost in 100 days of a season."""
    heavy_tails: bool = False
    """Strength errors are heavy-tailed: most teams stay close to their ratings, and a few deviate widely."""

    @property
    def is_known(self) -> bool:
        """False only for the generic sport."""
        return self.scoring is not Scoring.UNKNOWN

    @property
    def margin_unit(self) -> str:
        """The unit of its scores."""
        return "goals" if self.scoring is Scoring.GOALS else "points"

    @property
    def is_two_way(self) -> bool:
        """Whether its main market has no draw."""
        return self.draws in (Draws.PUSH, Draws.NEVER)


SOCCER = Sport(
    name="soccer",
    national_teams=True,
    elo_strength_std=0.28,
    excess_strength_std=0.14,
    mean_reversion=0.02,
    heavy_tails=True,
    draws=Draws.PRICED,
    scoring=Scoring.GOALS,
    usual_score=1.3,
    highest_score=200,
    late_season_end_dates=("2020-08-20",),
    calendar_varies=True,
    typical_overround=0.07,
    handicap_name="asian_handicap",
    line_step=0.25,
    fixed_totals=(0.5, 1.5, 2.5, 3.5, 4.5),
    score_markets=True,
)
NFL = Sport(
    name="nfl",
    one_league=True,
    excess_strength_std=0.48,
    mean_reversion=0.26,
    draws=Draws.PUSH,
    decides_playoffs=True,
    scoring=Scoring.POINTS,
    usual_score=21,
    highest_score=300,
    margin_deviation=13,
    priced_deviation=12,
    min_matches_for_resting=16,
    first_month=6,
    season_start=(9, 7),
    timezone="America/New_York",
    has_rest_effect=True,
)
NHL = Sport(
    name="nhl",
    one_league=True,
    elo_strength_std=0.22,
    excess_strength_std=0.12,
    mean_reversion=0.09,
    draws=Draws.NEVER,
    scoring=Scoring.GOALS,
    regulation_time=True,
    handicap_name="puck_line",
    fixed_handicaps=(-2.5, -1.5, 1.5, 2.5),
    usual_score=2.8,
    plays_series=True,
    timezone="America/New_York",
    highest_score=100,
    late_season_end_dates=("2020-09-28", "2021-07-07"),
    first_month=9,
    season_start=(10, 7),
    has_rest_effect=True,
)
NBA = Sport(
    name="nba",
    one_league=True,
    elo_strength_std=0.42,
    min_matches_for_resting=82,
    excess_strength_std=0.37,
    mean_reversion=0.13,
    heavy_tails=True,
    draws=Draws.NEVER,
    scoring=Scoring.POINTS,
    usual_score=101,
    highest_score=300,
    margin_deviation=12,
    late_season_end_dates=("2020-10-11", "2021-07-20"),
    player_minutes=True,
    first_month=9,
    season_start=(10, 24),
    has_rest_effect=True,
    plays_series=True,
    timezone="America/New_York",
)
GENERIC = Sport(
    name="generic", draws=Draws.UNKNOWN, scoring=Scoring.UNKNOWN, calendar_varies=True, typical_overround=0.07
)
SPORTS = {sport.name: sport for sport in (SOCCER, NFL, NHL, NBA, GENERIC)}


def get_sport(name: str) -> Sport:
    """Return the sport `name`, as the match table's column `sport` spells it, or raise UserError."""
    require_choice("sport", name, SPORTS)
    return SPORTS[name]


def get_table_sport(table: pd.DataFrame) -> Sport:
    """Return the sport of a match table. An empty table, or a contest table, is generic."""
    if table.empty:
        return GENERIC
    return SPORTS.get(table["sport"].iat[0], GENERIC)
