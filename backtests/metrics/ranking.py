"""Comparison of models, with paired cluster-robust tests of their log losses (Diebold-Mariano tests)."""

from itertools import combinations

import numpy as np
import pandas as pd

from backtests.metrics.forecasts import ScoredForecasts
from backtests.metrics.uncertainty import (
    SIGNIFICANCE_LEVEL,
    Estimate,
    adjust_p_values,
    assign_clusters,
    estimate_mean,
)
from leagues.errors import require_choice

GROUPINGS = ("season", "league", "stage")


def build_ranking(result: ScoredForecasts, scores: pd.DataFrame) -> pd.DataFrame:
    """Sort `scores` by log loss, and add intervals and tests against the best model and the market."""
    table = scores.set_index("model")
    models = table.loc[result.models].sort_values("log_loss", kind="stable").index.tolist()
    losses = {model: result.losses(model) for model in models}
    cluster_ids = result.cluster[result.scored]
    differences = {
        (a, b): estimate_mean(losses[b] - losses[a], cluster_ids) for a, b in combinations(models, 2)
    }
    # The best model is selected after the fact, so the correction counts every pair that might be tested.
    p_values = dict(zip(differences, adjust_p_values([x.p_value for x in differences.values()]), strict=True))
    rows = {}
    for model in models:
        p_value = p_values.get((models[0], model), np.nan)
        rows[model] = {
            **estimate_mean(losses[model], cluster_ids).to_columns("log_loss"),
            **differences.get((models[0], model), Estimate(0.0)).to_columns("behind"),
            "behind_p_value": p_value,
            "like_best": not p_value < SIGNIFICANCE_LEVEL,
        }
    if result.priced.any():
        market_losses = result.losses("market", priced=True)
        cluster_ids = result.cluster[result.priced]
        excesses = [estimate_mean(result.losses(x, priced=True) - market_losses, cluster_ids) for x in models]
        excess_p_values = adjust_p_values([excess.p_value for excess in excesses])
        for model, excess, p_value in zip(models, excesses, excess_p_values, strict=True):
            rows[model] |= excess.to_columns("gap") | {"gap_p_value": p_value}
        rows["market"] = estimate_mean(market_losses, cluster_ids).to_columns("log_loss")
    tests = pd.DataFrame.from_dict(rows, orient="index").astype({"like_best": "boolean"})
    return table.loc[list(rows)].join(tests.drop(columns=table.columns, errors="ignore")).reset_index()


def build_breakdown(result: ScoredForecasts, by: str) -> pd.DataFrame:
    """Return each model's log loss, and its excess over the market's, `by` one of `GROUPINGS`."""
    require_choice("breakdown", by, GROUPINGS)
    groups = _assign_stages(result.matches) if by == "stage" else result.matches[by]
    losses = {model: result.losses(model) for model in result.models}
    priced_losses = {model: result.losses(model, priced=True) for model in result.judged}
    priced_groups = groups[result.priced]
    priced_dates = result.matches["date"][result.priced]
    rows = []
    for group, indices in groups[result.scored].groupby(groups[result.scored]).indices.items():
        in_group = (priced_groups == group).to_numpy()
        cluster_ids = assign_clusters(priced_dates[in_group])
        for model in result.models:
            row = {
                by: group,
                "model": model,
                "matches": len(indices),
                "log_loss": losses[model][indices].mean(),
            }
            if in_group.any():
                excess = priced_losses[model][in_group] - priced_losses["market"][in_group]
                row["priced_matches"] = in_group.sum()
                row |= estimate_mean(excess, cluster_ids).to_columns("gap")
            rows.append(row)
        if in_group.any():
            market = priced_losses["market"][in_group]
            rows.append({by: group, "model": "market", "matches": len(market), "log_loss": market.mean()})
    return pd.DataFrame(rows)


def _assign_stages(matches: pd.DataFrame) -> pd.Series:
    """Label each match with its third of the league's regular season in `matches`, or as a playoff match."""
    playoff = matches.get("playoff", pd.Series(False, matches.index))
    seasons = matches.groupby([matches["league"], matches["season"], playoff])
    codes = np.where(playoff, 3, 3 * seasons.cumcount() // seasons["date"].transform("size"))
    return pd.Series(pd.Categorical.from_codes(codes, ["early", "middle", "late", "playoffs"]), matches.index)
