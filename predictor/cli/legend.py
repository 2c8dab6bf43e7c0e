"""The descriptions of the printed columns, for --legend and the manual."""

from collections.abc import Iterable
from typing import Annotated

from typer import Option

Legend = Annotated[bool, Option("--legend", help="Describe each column.")]

COLUMN_DESCRIPTIONS = {
    "model": "The forecaster. market is the bookmakers' odds, and base-rate ignores the teams.",
    "matches": "The number of matches scored. Each was forecast from earlier days alone.",
    "log_loss": "The main score: the mean negative log probability of the results. Lower is better.",
    "brier": "The Brier score: the squared error of the probabilities. Lower is better.",
    "rps": "The ranked probability score, which counts a draw as nearer to a win. Lower is better.",
    "accuracy": "How often the most probable outcome occurred.",
    "gap": "The log loss minus the market's. Above 0, the bookmakers were the better forecasters.",
    "gap_low gap_high": "The 95% confidence interval of the gap.",
    "behind": "The log loss minus the best model's.",
    "like_best": "Whether the difference from the best model is statistically insignificant.",
    "ece": "The expected calibration error: the mean distance of a probability from its observed frequency.",
    "slope": "The calibration slope. Below 1 the forecasts are overconfident, and above 1 underconfident.",
    "underdog_bias": "The underdogs' observed win rate minus their forecast win rate.",
    "p_home p_draw p_away": "The model's probability of each result. Any remainder is a tie.",
    "fair_home fair_draw fair_away": "The odds at which a bet would break even if the model were right.",
    "market_home market_draw market_away": "The bookmakers' probabilities, with the overround removed.",
    "blend_home blend_draw blend_away": "The market's probabilities, moved toward the model's by trust.",
    "trust": "The model's weight in the blend, from 0 to 1, estimated from its out-of-sample record.",
    "expected_home expected_away": "Each side's expected score.",
    "model_spread market_spread": "The point spread: what must be added to the home score to make it even.",
    "model_total market_total": "The over/under line for the sum of the two scores.",
    "p_over_2_5": "The probability of three goals or more.",
    "p_both_to_score": "The probability that both sides score.",
    "edge_on": "The selection with the highest edge in the match. It is not advice to bet.",
    "bet": "The selection to back. It is empty where no edge is high enough.",
    "odds": "The odds of the bet.",
    "edge": "The expected profit per unit staked, by the blend of market and model. Below 0 is a loss.",
    "stake": "The amount to bet. In predict it is a fraction of your bankroll.",
    "clv": "The closing line value: the edge of the bets at the closing market's probabilities.",
    "yield": "The profit per unit staked (return on investment).",
    "luck": "The p-value of the yield: how often bets with no edge would have done as well.",
    "bankroll": "The final bankroll, from an initial 100.",
    "drawdown": "The bankroll's largest fall from a peak.",
}
"""Columns with one description share a key."""


def format_legend(columns: Iterable[str]) -> list[str]:
    """Return a heading and one line for each of `columns` that has a description."""
    printed = set(columns)
    entries = {}
    for names, description in COLUMN_DESCRIPTIONS.items():
        if printed_names := [name for name in names.split() if name in printed]:
            entries[", ".join(printed_names)] = description
    if not entries:
        return []
    width = max(map(len, entries))
    lines = [f"  {names:<{width}}  {description}" for names, description in entries.items()]
    return ["", "What the columns mean:", *lines, ""]
