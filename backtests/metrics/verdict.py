"""The verdict: a summary in sentences of a backtest's ranking, calibration and bias."""

import pandas as pd

from backtests.metrics.checks import NO_BIAS, build_bias_table, build_calibration_table
from backtests.metrics.forecasts import ScoredForecasts
from backtests.metrics.uncertainty import SIGNIFICANCE_LEVEL
from backtests.walk_forward.descriptions import join_names

_MIN_SAMPLE_SIZE = 30


def write_verdict(result: ScoredForecasts, ranking: pd.DataFrame) -> list[str]:
    """Return sentences on the `ranking` of `result`, and on the errors of its best model."""
    sample_size = int(result.scored.sum())
    if sample_size < _MIN_SAMPLE_SIZE:
        return [f"With so few {result.unit} ({sample_size}), no test is reliable."]
    table = ranking.set_index("model")
    best = table.iloc[0]
    sentences = [_describe_ranking(table) + _describe_unequal_inputs(result)]
    subjects = {best.name: best.name}
    if "gap" in table:
        sentences.append(_describe_market_gap(best))
        subjects["market"] = "the market"
    sentences.append(_describe_calibration(best, build_calibration_table(result.samples(best.name))))
    for model, subject in subjects.items():
        bias = build_bias_table({result.underdogs: result.underdog_sample(model)})
        sentences += [_describe_underdog_bias(subject, row) for _, row in bias.iterrows()]
    return sentences


def _describe_ranking(table: pd.DataFrame) -> str:
    """Describe the best model, after the market if that scored better."""
    models = table.drop(index="market", errors="ignore")
    text = _describe_best_model(models)
    if "gap" in table and len(models) > 1:
        text = f"Among the models, {text}"
    if "gap" in table and models["gap"].min() > 0:
        return f"The market scored best, with a log loss of {table.at['market', 'log_loss']:.4f}. {text}"
    return text


def _describe_unequal_inputs(result: ScoredForecasts) -> str:
    """Return a further sentence if only some of the models learned from odds, or else an empty string."""
    with_odds = [model for model in result.models if model in result.learned_from_odds]
    without_odds = [model for model in result.models if model not in result.learned_from_odds]
    if not with_odds or not without_odds:
        return ""
    others = join_names(without_odds) if len(without_odds) <= 3 else f"the other {len(without_odds)}"
    return (
        f" The inputs differ: {join_names(with_odds)} learned from the odds of earlier matches,"
        f" and {others} did not."
    )


def _describe_best_model(models: pd.DataFrame) -> str:
    best = models.iloc[0]
    others = models.iloc[1:]
    if others.empty:
        interval = f"{best.log_loss_low:.4f} to {best.log_loss_high:.4f}"
        return f"{best.name} has a log loss of {best.log_loss:.4f} (95%: {interval})."
    text = f"{best.name} has the lowest log loss, {best.log_loss:.4f}"
    indistinguishable = others.index[others["like_best"]].tolist()
    if not indistinguishable:
        return f"{text}, and its lead is statistically significant."
    text += f", but it cannot be told apart from {join_names(indistinguishable)}."
    return text if len(indistinguishable) == len(others) else f"{text} The others are significantly worse."


def _describe_market_gap(best: pd.Series) -> str:
    gap = f"{best.gap:+.4f} (95%: {best.gap_low:+.4f} to {best.gap_high:+.4f})"
    if not best.gap_p_value < SIGNIFICANCE_LEVEL:
        return (
            f"The gap from {best.name} to the market is {gap}:"
            " allowing for sampling error and the number of models, they cannot be told apart."
        )
    if best.gap > 0:
        return f"The market is better: the gap is {gap}."
    return f"{best.name} scored better than the market, by {gap}. That is rare: check that nothing leaked."


def _describe_calibration(best: pd.Series, calibration: pd.DataFrame) -> str:
    error = f"calibration error {best.ece:.3f}, where perfect forecasts would show {best.ece_perfect:.3f}"
    if calibration["p_value"].isna().all():
        return f"The forecasts of {best.name} vary too little to test their calibration ({error})."
    if not calibration["flagged"].any():
        return f"The test finds no miscalibration in {best.name} ({error})."
    worst = calibration.loc[calibration["p_value"].idxmin()]
    defect = "underconfident" if worst.slope > 1 else "overconfident"
    if abs(worst.slope - 1) < 2 * worst.slope_error:
        defect = "too low" if worst.observed > worst.forecast else "too high"
    return f"{best.name} is miscalibrated: its {worst.outcome} forecasts are {defect} ({error})."


def _describe_underdog_bias(subject: str, row: pd.Series) -> str:
    conclusion = NO_BIAS if row.verdict == NO_BIAS else f"they were {row.verdict}"
    return (
        f"For {subject}, {row.group} won {row.observed:.1%} of the time against {row.forecast:.1%} forecast"
        f" (95%: {100 * row.low:+.1f} to {100 * row.high:+.1f} points): {conclusion}."
    )
