"""The hyperparameters of observation and calibration. `state_settings` gives the units."""

from predictor.models.base.settings import declare_boolean, declare_number
from predictor.models.base.tuning_conditions import (
    ALWAYS,
    ODDS,
    PRICED_DRAWS,
    STATS,
    TuningCondition,
    require_column,
)
from predictor.models.kalman.state_settings import declare_days, declare_effect, declare_fraction, declare_std


def _declare_weight(
    default: float, description: str, search_max: float, condition: TuningCondition = ALWAYS
) -> float | None:
    return declare_number(default, description, 0, 100, (0, search_max), condition)


def _declare_noise(
    default: float, description: str, search_max: float, condition: TuningCondition = ODDS
) -> float | None:
    return declare_number(default, description, 1e-3, 1e6, (search_max / 50, search_max), condition)


class ObservationSettings:
    """The observation models of scores and shots."""

    score_weight: float | None = _declare_weight(
        1, "Likelihood weight of the margin, as an observation of strength", 2
    )
    result_weight: float | None = declare_number(
        0, "Likelihood weight of the result, in addition to the margin", 0, 10, (0, 1.5)
    )
    cap: float | None = declare_number(
        3,
        "Robustness threshold: a margin's residual is soft-clipped at this many standard deviations",
        0.1,
        1e6,
        (1, 8),
    )
    total_weight: float | None = _declare_weight(
        1, "Likelihood weight of the total score, as an observation of pace", 2, PRICED_DRAWS
    )
    importance_power: float | None = declare_number(
        0,
        "Exponent of the column `importance` in a match's likelihood weight",
        0,
        5,
        (0, 2),
        require_column("importance"),
    )
    score_with_stats: float | None = _declare_weight(
        0.8, "Multiplier of `score_weight` in a match that has shots or expected goals", 2, STATS
    )
    target_weight: float | None = _declare_weight(0.2, "Likelihood weight of a shot on target", 1, STATS)
    target_slope: float | None = declare_number(
        0.7, "Slope of the log ratio of shots on target in the log ratio of goals", 0.1, 3, (0.4, 1.3), STATS
    )
    shot_weight: float | None = _declare_weight(0.1, "Likelihood weight of any shot", 0.5, STATS)
    shot_slope: float | None = declare_number(
        0.6, "Slope of the log ratio of shots in the log ratio of goals", 0.1, 3, (0.3, 1.3), STATS
    )
    shot_home: float | None = declare_effect(
        "Bias of shots toward the home team, beyond home advantage", -0.2, 0.2, STATS
    )
    shot_pace_weight: float | None = _declare_weight(
        0.5, "Likelihood weight of shots on target, as an observation of pace", 2, STATS
    )
    finishing_learning: float | None = _declare_weight(
        0.005, "Learning rate of a team's finishing: its goals beyond its shots", 0.03, STATS
    )
    finishing_fade: float | None = declare_number(
        0.01,
        "Decay rate of a team's finishing, per match",
        0,
        1,
        (0, 0.05),
        STATS,
    )
    xg_weight: float | None = _declare_weight(
        1.5, "Likelihood weight of an expected goal", 4, require_column("home_xg")
    )
    shots_with_xg: float | None = _declare_weight(
        0,
        "Multiplier of the weight of shots in a match that also has expected goals",
        2,
        require_column("home_xg"),
    )
    xg_with_shots: float | None = _declare_weight(
        1, "Multiplier of `xg_weight` in a match that also has shots", 2, require_column("home_xg")
    )
    nonshot_weight: float | None = declare_number(0, "Likelihood weight of a non-shot expected goal", 0, 100)
    nonshot_slope: float | None = declare_number(
        0.8, "Slope of the log ratio of non-shot expected goals in the log ratio of goals", 0.1, 3
    )
    red_card: float | None = declare_effect(
        "Strength that a red card costs in its match", 0, 1, require_column("home_red_cards")
    )
    red_card_weight: float | None = declare_fraction(
        1,
        "Likelihood weight of a match with a red card, where others have 1",
        require_column("home_red_cards"),
    )


class MarketSettings:
    """The observation models of earlier matches' odds, and the market regime."""

    odds_noise: float | None = _declare_noise(
        0.08,
        "Observation noise of the strength difference implied by closing odds, as a standard deviation",
        0.25,
    )
    odds_noise_rise: float | None = _declare_weight(
        0.2, "Relative increase of `odds_noise` per unit of strength difference", 2, ODDS
    )
    odds_cap: float | None = declare_number(
        4,
        "Robustness threshold: odds are downweighted beyond this many standard deviations",
        0.1,
        1e6,
        (1, 10),
        ODDS,
    )
    total_noise: float | None = _declare_noise(
        0.05,
        "Observation noise of the log scoring rate implied by closing odds, as a standard deviation",
        0.25,
        ODDS & PRICED_DRAWS,
    )
    draw_price_noise: float | None = _declare_noise(
        0.1,
        "`total_noise` for a match whose total is implied only by the draw odds",
        0.6,
        ODDS & PRICED_DRAWS,
    )
    draw_noise: float | None = _declare_noise(
        0.1,
        "Observation noise of the draw inflation implied by closing odds, as a standard deviation",
        1,
        ODDS & PRICED_DRAWS,
    )
    reaction: float | None = _declare_weight(
        0.01, "Fixed gain of long-term strength on a performance's residual from the closing odds", 0.05, ODDS
    )
    form_reaction: float | None = declare_effect(
        "Fixed gain of short-term strength on a performance's residual from the closing odds",
        -0.02,
        0.05,
        ODDS,
    )
    win_reaction: float | None = declare_effect(
        "Fixed gain of medium-term strength on a result's residual, in a match with odds", -0.02, 0.05, ODDS
    )
    early_reaction: float | None = _declare_weight(
        0.5, "Relative increase of `reaction` and `form_reaction` at the start of a season", 4, ODDS
    )
    priced_reversion: float | None = declare_fraction(
        0.05, "`reversion` for a team with odds on its recent matches", ODDS
    )
    priced_drift: float | None = declare_std(
        0.005, "`drift` for a team with odds on its recent matches", 0.02, ODDS
    )
    priced_season_deviation: float | None = declare_std(
        0.08, "`season_deviation` for a team with odds on its recent matches", 0.4, ODDS
    )
    priced_spell_days: float | None = declare_days(
        80, "`spell_days` for a team with odds on its recent matches", 400, ODDS
    )
    priced_form_deviation: float | None = declare_std(
        0.04, "`form_deviation` for a team with odds on its recent matches", 0.2, ODDS
    )
    priced_sharpness: float | None = declare_number(
        1, "`sharpness` between two teams with odds on their recent matches", 0, 10, (0.8, 1.25), ODDS
    )


class CalibrationSettings:
    """Calibration, and the size of the covariance blocks."""

    sharpness: float | None = declare_number(
        1,
        "Calibration slope: multiplies the strength difference in a forecast; above 1 is more confident",
        0,
        10,
        (0.8, 1.25),
    )
    playoff_sharpness: float | None = declare_number(
        1,
        "Further multiplier of the strength difference in playoffs",
        0.1,
        10,
        (0.7, 1.4),
        require_column("playoff"),
    )
    stretch: float | None = declare_number(
        0,
        "Nonlinearity: relative increase of a wide strength difference over a narrow one",
        -0.5,
        2,
        (-0.3, 0.4),
    )
    averaged: bool | None = declare_boolean(
        True, "Average the forecast over the posterior of the strength difference"
    )
    joint_limit: float | None = declare_number(
        400, "Maximum number of states in one country's covariance block", 0, 4000
    )
    idle_days: float | None = declare_number(
        400, "Days without a match after which a team is dropped from its covariance block", 1, 1e6
    )


class RecalibrationSettings:
    """The setting for a sport without a preset."""

    adaptation: float | None = declare_number(
        1, "Unknown sports: scale of the priors of online recalibration; 0 switches it off", 0, 10
    )
