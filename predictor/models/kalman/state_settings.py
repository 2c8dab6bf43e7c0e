"""The hyperparameters of the states and the covariates.

Strength is in log goal ratio, or in residual standard deviations of the margin (about 13 NFL points). Each
`declare_` function fixes the valid range of a kind of setting, and derives the range in which it is tuned.
"""

from predictor.models.base.settings import declare_boolean, declare_number
from predictor.models.base.tuning_conditions import (
    ALWAYS,
    PRICED_DRAWS,
    TIERS,
    TuningCondition,
    require_column,
    require_sport_trait,
)

_HAS_STARTERS = require_column("home_starter")
_TIGHT_SCHEDULE = require_sport_trait(lambda sport: sport.has_rest_effect and sport.plays_series)


def declare_std(
    default: float, description: str, search_max: float, condition: TuningCondition = ALWAYS
) -> float | None:
    return declare_number(default, description, 0, 10, (search_max / 500, search_max), condition)


def declare_fraction(default: float, description: str, condition: TuningCondition = ALWAYS) -> float | None:
    return declare_number(default, description, 0, 1, (0, 1), condition)


def declare_effect(
    description: str, low: float, high: float, condition: TuningCondition = ALWAYS
) -> float | None:
    return declare_number(0, description, -3, 3, (low, high), condition)


def declare_days(
    default: float, description: str, search_max: float, condition: TuningCondition = ALWAYS
) -> float | None:
    return declare_number(default, description, 0.1, 1e6, (search_max / 50, search_max), condition)


class StrengthSettings:
    """The processes of a team's three strength components."""

    deviation: float | None = declare_std(
        0.5, "Initial standard deviation of the long-term strength of a league's first teams", 1.5
    )
    drift: float | None = declare_std(
        0.005,
        "Process noise of long-term strength (class), a random walk, as a standard deviation per day",
        0.02,
    )
    season_deviation: float | None = declare_std(
        0.08, "Standard deviation of the jump in long-term strength between seasons", 0.4
    )
    reversion: float | None = declare_fraction(
        0.05, "Mean reversion of long-term strength between seasons, from 0 to 1"
    )
    spell_deviation: float | None = declare_std(
        0.1, "Stationary standard deviation of medium-term strength (spell), an AR(1) state", 0.4
    )
    spell_days: float | None = declare_days(200, "Time constant of medium-term strength, in days", 800)
    spell_kept: float | None = declare_fraction(
        0.8, "Fraction of medium-term strength that carries over to the next season"
    )
    form_deviation: float | None = declare_std(
        0.05, "Stationary standard deviation of short-term strength (form), an AR(1) state", 0.3
    )
    form_days: float | None = declare_days(20, "Time constant of short-term strength, in days", 60)


class NewcomerSettings:
    """New teams, and changes of division."""

    newcomer: float | None = declare_effect(
        "Initial mean strength of a new team, relative to its league's mean", -1, 0.2
    )
    newcomer_deviation: float | None = declare_std(
        0.5, "Initial standard deviation of a new team's strength", 1.2
    )
    entry_learning: float | None = declare_fraction(
        0.1, "Learning rate of a league's mean newcomer strength, which starts at `newcomer`"
    )
    absence: float | None = declare_fraction(
        0, "Reversion of a team that missed a season toward a new team's strength, from 0 to 1", PRICED_DRAWS
    )
    tier_gap: float | None = declare_effect(
        "Initial strength difference between adjacent divisions", 0, 1, TIERS
    )
    promotion: float | None = declare_effect("Strength that a team gains on promotion", -0.3, 0.5, TIERS)
    relegation: float | None = declare_effect("Strength that a team gains on relegation", -0.5, 0.3, TIERS)
    move_reversion: float | None = declare_fraction(
        0.2, "`reversion` for a team that changes division", TIERS
    )
    move_deviation: float | None = declare_std(
        0.1, "Standard deviation of the further jump in strength when a team changes division", 0.4, TIERS
    )


class VenueSettings:
    """Home advantage, rest, and the end of a regular season."""

    home_advantage: float | None = declare_effect("Initial mean of a league's home advantage", 0, 0.8)
    home_deviation: float | None = declare_std(
        0.2, "Initial standard deviation of a league's home advantage", 0.3
    )
    home_drift: float | None = declare_std(
        0.001, "Process noise of a league's home advantage, as a standard deviation per day", 0.005
    )
    ground_deviation: float | None = declare_std(
        0.02, "Stationary standard deviation of a team's own home advantage, an AR(1) state", 0.15
    )
    ground_days: float | None = declare_days(
        2000, "Time constant of a team's own home advantage, in days", 5000
    )
    rest: float | None = declare_effect(
        "Strength gained from full rest, relative to none", -0.1, 0.4, require_column("home_rest")
    )
    full_rest: float | None = declare_number(4, "Days of rest beyond which more rest has no effect", 1, 1000)
    back_to_back: float | None = declare_effect(
        "Further strength lost by playing on consecutive days", 0, 0.3, _TIGHT_SCHEDULE
    )
    # The end of a regular season, when some teams have nothing to play for.
    late_share: float | None = declare_number(
        0.08,
        "Time constant of the onset of the `late_` effects, as a fraction of the regular season",
        1e-3,
        1,
        (0.02, 0.2),
    )
    late_gap: float | None = declare_effect(
        "Relative increase of the strength difference at the end of a season", -0.4, 0.3
    )
    late_home: float | None = declare_effect("Further home advantage at the end of a season", -0.15, 0.15)
    late_level: float | None = declare_effect(
        "Increase of the log scoring rate at the end of a season", -0.1, 0.25, PRICED_DRAWS
    )


class StarterSettings:
    """Starting quarterbacks and goalies."""

    new_starter: float | None = declare_effect(
        "Initial mean strength of a new starter: a quarterback or a goalie",
        -0.6,
        0.1,
        _HAS_STARTERS,
    )
    starter_deviation: float | None = declare_std(
        0.08, "Initial standard deviation of a new starter's strength", 0.4, _HAS_STARTERS
    )
    starter_drift: float | None = declare_std(
        0.002, "Process noise of a starter's strength, as a standard deviation per day", 0.02, _HAS_STARTERS
    )
    starter_reversion: float | None = declare_fraction(0.1, "`reversion` for starters", _HAS_STARTERS)
    starter_growth: float | None = declare_effect(
        "Strength that a starter gains from his early starts", -0.1, 0.2, _HAS_STARTERS
    )
    starter_rust: float | None = declare_effect(
        "Strength that a starter loses per year of absence", -0.1, 0.3, _HAS_STARTERS
    )
    stand_in: float | None = declare_effect(
        "Strength lost through a change of starter", -0.1, 0.2, _HAS_STARTERS
    )
    regular_starter: float | None = declare_effect(
        "Strength of a player who always starts, relative to one who never does",
        -0.1,
        0.2,
        _HAS_STARTERS,
    )
    starter_memory: float | None = declare_number(
        0.75,
        "Decay factor per match of the weights of earlier starts; at 0 the last starter is assumed",
        0,
        1,
    )
    starter_moves: bool | None = declare_boolean(
        True, "Remove a starter from his old team's candidates once he starts for another"
    )
    rested_matches: float | None = declare_number(
        1, "Number of final regular-season matches in which a team may rest its players", 0, 100
    )
    rested_gap: float | None = declare_number(
        0.25,
        "In those matches, the shortfall of the odds below the forecast that indicates rested players",
        0,
        100,
    )


class ScoringSettings:
    """The processes of scoring rate, pace and draws."""

    scoring: float | None = declare_number(
        0, "Initial mean of one side's score; 0 selects the sport's mean", 0, 1000
    )
    level_drift: float | None = declare_std(
        0.001,
        "Process noise of a league's log scoring rate, as a standard deviation per day",
        0.01,
        PRICED_DRAWS,
    )
    pace_deviation: float | None = declare_std(
        0.07,
        "Stationary standard deviation of pace, a team's AR(1) effect on the log scoring rate",
        0.25,
        PRICED_DRAWS,
    )
    pace_days: float | None = declare_days(600, "Time constant of a team's pace, in days", 3000, PRICED_DRAWS)
    pace_kept: float | None = declare_fraction(
        0.9, "Fraction of a team's pace that carries over to the next season", PRICED_DRAWS
    )
    mismatch: float | None = declare_effect(
        "Coefficient of the squared strength difference in the log scoring rate", -0.2, 0.1, PRICED_DRAWS
    )
    draw_boost: float | None = declare_effect(
        "Initial mean of a league's draw inflation. Soccer: minus Dixon-Coles rho. NHL: log-odds",
        -0.1,
        0.6,
        PRICED_DRAWS,
    )
    draw_deviation: float | None = declare_std(
        0.05, "Initial standard deviation of a league's draw inflation", 0.2, PRICED_DRAWS
    )
    draw_drift: float | None = declare_std(
        0.0005,
        "Process noise of a league's draw inflation, as a standard deviation per day",
        0.01,
        PRICED_DRAWS,
    )
    draw_rate: float | None = declare_number(
        0.1, "Other sports: initial probability of a draw between equal teams", 0, 0.99
    )
    draw_learning: float | None = declare_number(
        0.1, "Learning rate of a league's draw probability, which starts at `draw_rate`", 0, 10
    )
    drawless: float | None = declare_number(
        0.8, "Unknown sports with scores: prior probability that the sport has no draws", 0, 0.999
    )


class CountrySettings:
    """The settings for cups, and for the countries that they link."""

    country_deviation: float | None = declare_number(
        0.45, "Initial standard deviation of a country's strength", 0, 10
    )
    country_drift: float | None = declare_number(
        0.005, "Process noise of a country's strength, as a standard deviation per day", 0, 10
    )
    outsider: float | None = declare_number(
        -0.3, "Initial mean strength of clubs known only from a cup", -3, 3
    )
    non_league: float | None = declare_number(
        -0.7, "Initial mean of clubs known only from a domestic cup, relative to the lowest division", -3, 3
    )
    outsider_deviation: float | None = declare_number(
        0.4, "Initial standard deviation of a club known only from a cup", 0, 10
    )
    abroad_deviation: float | None = declare_number(
        0.25, "Stationary standard deviation of a club's effect abroad, an AR(1) state", 0, 10
    )
    abroad_days: float | None = declare_number(
        700, "Time constant of a club's effect abroad, in days", 0.1, 1e6
    )
    abroad_sharpness: float | None = declare_number(1, "`sharpness` between clubs of two countries", 0, 10)
    cup_sharpness: float | None = declare_number(
        1, "Multiplier of the strength difference in a domestic cup", 0.1, 10
    )


class ImportanceSettings:
    """The settings for match importance. It is switched off if the first three are 0."""

    title_race: float | None = declare_number(
        0, "Strength gained from a close title race at the end of a season", -3, 3, (0, 1.5)
    )
    places_race: float | None = declare_number(
        0, "Strength gained from a close race for qualification", -3, 3, (0, 1.5)
    )
    drop_race: float | None = declare_number(
        0, "Strength gained from a close race against relegation", -3, 3, (0, 1.5), PRICED_DRAWS
    )
    places_share: float | None = declare_number(0.2, "Fraction of a league's teams that qualify", 0.01, 0.99)
    race_share: float | None = declare_number(
        0.12, "Time constant of the races' onset, as a fraction of the season", 1e-3, 1, (0.04, 0.3)
    )
    race_width: float | None = declare_number(
        0.75, "Bandwidth of a close race with one match left, in wins", 0.01, 100, (0.3, 2)
    )
