"""penaltyblog's Dixon-Coles, refitted every week on the last five years."""

import warnings
from contextlib import suppress

import pandas as pd
import penaltyblog

from backtests.walk_forward.stepping import to_week_numbers


def forecast_weekly(matches: pd.DataFrame, first_season: int, xi: float) -> pd.DataFrame:
    """Return walk-forward forecasts of one league, omitting matches of teams without training data."""
    warnings.simplefilter("ignore")
    played, rows = matches[matches["status"] == "played"], []
    scored = played[played["season"] >= first_season]
    for _, week in scored.groupby(to_week_numbers(scored["date"])):
        age = (week["date"].min() - played["date"]).dt.days
        training_matches = played[age.between(1, 5 * 365)]
        goals = (training_matches[f"{side}_score"].to_numpy(dtype=int) for side in ("home", "away"))
        weights = penaltyblog.models.dixon_coles_weights(training_matches["date"], xi)
        model = penaltyblog.models.DixonColesGoalModel(
            *goals, training_matches["home"].tolist(), training_matches["away"].tolist(), weights=weights
        )
        with suppress(ValueError):
            model.fit()
        for match in week.itertuples():
            with suppress(ValueError):
                rows.append(
                    (
                        match.date,
                        match.home,
                        match.away,
                        *model.predict(match.home, match.away).home_draw_away,
                    )
                )
    return pd.DataFrame(rows, columns=["date", "home", "away", "p_home", "p_draw", "p_away"])
