"""kickscore's Gaussian-process ratings from goal margins, updated every week. Its settings are not tuned."""

import kickscore
import numpy as np
import pandas as pd
from common import LAST_FITTED_SEASON
from kickscore.kernel import Constant, Exponential
from statsmodels.miscmodels.ordinal_model import OrderedModel

from backtests.walk_forward.stepping import to_week_numbers

FIRST_SEASON = 2012
FIRST_FORECAST_SEASON = 2016
ITERATIONS_PER_WEEK = 3
HOME = "(home advantage)"
NEWCOMER = "(absent in the first season)"


def forecast_weekly_margins(matches: pd.DataFrame) -> pd.DataFrame:
    """Return the expected margin of each of one league's matches, from earlier weeks. It takes minutes."""
    played = matches[(matches["status"] == "played") & (matches["season"] >= FIRST_SEASON)]
    played = played.assign(years=(played["date"] - played["date"].min()).dt.days / 365.25)
    initial_teams = set(played.loc[played["season"] == FIRST_SEASON, "home"])

    model = kickscore.DifferenceModel(var=2.55)
    model.add_item(HOME, Constant(0.1) + Exponential(0.005, 3))
    model.add_item(NEWCOMER, Constant(0.2))
    for team in played["home"].unique():
        model.add_item(team, Constant(0.2) + Exponential(0.13, 2.5))

    def build_design_row(home: str, away: str) -> dict[str, float]:
        weights = {home: 1.0, away: -1.0, HOME: 1.0}
        if (home in initial_teams) != (away in initial_teams):
            weights[NEWCOMER] = 1.0 if away in initial_teams else -1.0
        return weights

    rows = []
    for _, week in played.groupby(to_week_numbers(played["date"])):
        if week["season"].max() >= FIRST_FORECAST_SEASON:
            model.fit(max_iter=ITERATIONS_PER_WEEK if rows else 50, lr=0.9)
            for match in week.itertuples():
                margin = 0.0
                for name, weight in build_design_row(match.home, match.away).items():
                    means, _ = model.item[name].predict(np.array([match.years]))
                    margin += weight * means[0]
                outcome = np.sign(match.home_score - match.away_score)
                rows.append((match.date, match.season, match.home, match.away, margin, outcome))
        for match in week.itertuples():
            difference = match.home_score - match.away_score
            model.observe(build_design_row(match.home, match.away), [], difference, t=match.years)
    return pd.DataFrame(rows, columns=["date", "season", "home", "away", "margin", "outcome"])


def convert_to_probabilities(margins: pd.DataFrame) -> pd.DataFrame:
    """Return probabilities for the held-out seasons, from an ordered probit fitted on the earlier ones."""
    training = margins[margins["season"] <= LAST_FITTED_SEASON]
    held_out = margins[margins["season"] > LAST_FITTED_SEASON]
    probit = OrderedModel(training["outcome"], training[["margin"]], distr="probit").fit(
        method="bfgs", disp=False
    )
    away, draw, home = probit.predict(held_out[["margin"]].to_numpy()).T
    return held_out[["date", "home", "away"]].assign(p_home=home, p_draw=draw, p_away=away)
