"""The view model of an upcoming match: its card."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from backtests.display import format_cells
from backtests.odds_columns import convert_odds_columns
from leagues.arrays import FloatArray
from leagues.errors import UserError
from leagues.schema.columns import SIDES
from leagues.sports import Scoring, Sport, get_sport
from leagues.teams import get_full_name
from leagues.timezones import get_timezone
from predictor.forecasting.explanation import Explanation
from predictor.forecasting.result import Predictions
from predictor.forecasting.starters import format_likely_starters
from predictor.pricing.markets import markets
from predictor.pricing.scores import compute_score_matrices, has_scores
from predictor.site.formatting import (
    format_number,
    format_percent,
    format_round_title,
    format_score,
    format_signed,
)

_SCORELINE_COUNT = 6
_MIN_COMPONENT_SIZE = 0.005
_MARGIN_BANDS = (
    ("home", "14 or more", 14, np.inf),
    ("home", "7 to 13", 7, 13),
    ("home", "1 to 6", 1, 6),
    ("away", "1 to 6", -6, -1),
    ("away", "7 to 13", -13, -7),
    ("away", "14 or more", -np.inf, -14),
)
"""The winner, the label, and the minimum and maximum home margin."""
_COMPONENT_LABELS = {
    "class": "Long-run strength",
    "form": "Recent form",
    "league_strength": "Strength of league",
    "statistics": "Match statistics",
    "starter": "Starters",
    "covariates": "Other factors",
}
_MARKET_LABELS = {
    "moneyline": "{} to win",
    "draw_no_bet": "{}, draw no bet",
    "regulation": "{} in regulation time",
}


class CardRow(NamedTuple):
    """A row of one of a card's tables. `outcome` is the result that it favours."""

    label: str
    value: float
    outcome: str = ""
    odds: str = ""


@dataclass(frozen=True)
class MatchCard:
    """Everything that the card of one match shows.

    Attributes:
        row_index: The match's row in the table of predictions.
        annotations: The start time, the round, and whether the venue is neutral.
        probabilities: By outcome. A two-way sport has no draw.
        starters: By side.
        summary: The headline values, by label.
        scores: The most probable scorelines, or bands of the winning margin.
        markets: The main markets with their fair odds.
        components: The components of the home team's expected margin, in `unit`, and last their sum.
    """

    row_index: int
    date: pd.Timestamp
    home: str
    away: str
    neutral: bool
    annotations: list[str]
    probabilities: dict[str, float]
    starters: dict[str, str]
    summary: dict[str, str]
    scores_title: str
    scores: list[CardRow]
    markets: list[CardRow]
    components: list[CardRow]
    unit: str


def build_cards(predictions: Predictions, *, show_market: bool, odds_format: str) -> list[MatchCard]:
    """Return a card for each forecast. Without `show_market`, nothing reveals the bookmakers' odds."""
    if predictions.table.empty:
        return []
    sport = get_sport(predictions.sport)
    try:
        explanation = Explanation.of(predictions)
    except UserError:  # Most models cannot decompose a forecast.
        explanation = None
    likely_starters = format_likely_starters(predictions.model)
    outcomes = ["home", "draw", "away"] if "p_draw" in predictions.summary else list(SIDES)
    odds_texts = pd.DataFrame(_format_odds(predictions.table.filter(regex="^fair_|^odds$"), odds_format))
    cards = []
    for index, row in predictions.table.iterrows():
        summary = {}
        if has_scores(row):
            expected_scores = (format_number(row[f"expected_{side}"]) for side in SIDES)
            summary["Expected score"] = " – ".join(expected_scores)
        summary |= _format_lines(row, "model", "Spread", "Total")
        summary["Fair odds"] = " · ".join(odds_texts.at[index, f"fair_{outcome}"] for outcome in outcomes)
        if show_market:
            if pd.notna(row["market_home"]):
                percentages = (format_percent(row[f"market_{outcome}"]) for outcome in outcomes)
                summary["Market's chances"] = " · ".join(percentages)
            summary |= _format_lines(row, "market", "Market's spread", "Market's total")
        if row.get("stake", 0) > 0:
            bet = _format_bet(row, sport, show_market)
            odds = f" at {odds_texts.at[index, 'odds']}" if show_market else ""
            summary["Stake"] = f"{row['stake']:.1%} of the bankroll on {bet}{odds}"
        card = MatchCard(
            row_index=index,
            date=row["date"],
            home=row["home"],
            away=row["away"],
            neutral=bool(row["neutral"]),
            annotations=_build_annotations(row, sport),
            probabilities={outcome: row[f"p_{outcome}"] for outcome in outcomes},
            starters=_format_starters(row, likely_starters),
            summary=summary,
            scores_title="Likeliest scores" if sport.scoring is Scoring.GOALS else "Winning margin",
            scores=_build_score_rows(row, sport),
            markets=_build_market_rows(row, sport, odds_format),
            components=_build_component_rows(explanation, index) if explanation else [],
            unit=explanation.unit if explanation else "",
        )
        cards.append(card)
    return cards


def _format_odds(table: pd.DataFrame, odds_format: str) -> dict[str, list[str]]:
    return format_cells(convert_odds_columns(table, odds_format), odds_format)


def _get_text(row: pd.Series, column: str) -> str:
    return "" if pd.isna(row.get(column)) else str(row[column])


def _build_annotations(row: pd.Series, sport: Sport) -> list[str]:
    annotations = [_format_start_time(row, sport)]
    if group := _get_text(row, "group"):
        annotations.append(f"Group {group}")
    elif (stage := _get_text(row, "stage")) and stage != "league":
        annotations.append(format_round_title(stage))
    if row["neutral"]:
        annotations.append("Neutral ground")
    if _get_text(row, "new_team") == "True":
        annotations.append("A team has no earlier result")
    return list(filter(None, annotations))


def _format_start_time(row: pd.Series, sport: Sport) -> str:
    """Return the start in the league's time zone, in which its dates are given, or else in UTC."""
    timezone = get_timezone(row["league"]) or sport.timezone
    time = _get_text(row, "time")
    if time and timezone:
        start = pd.Timestamp(f"{row['date']:%Y-%m-%d} {time}")
        start = start.tz_localize(timezone, ambiguous=True, nonexistent="shift_forward")
        return re.sub(r" (?=[-+])", " UTC", f"{start:%H:%M %Z}")
    if start_utc := _get_text(row, "start_utc"):
        start = pd.to_datetime(start_utc, utc=True)
        weekday = "" if start.date() == row["date"].date() else f" on {start:%A}"
        return f"{start:%H:%M} UTC{weekday}"
    return f"{time[:5]} local time" if time else ""


def _format_starters(row: pd.Series, likely_starters: dict[str, str]) -> dict[str, str]:
    starters = {}
    for side in SIDES:
        if announced := _get_text(row, f"{side}_starter"):
            starters[side] = announced
        elif names := likely_starters.get(row[side]):  # A sole candidate is shown without its probability.
            starters[side] = f"Assumed: {names if ' or ' in names else names.rpartition(' ')[0]}"
    return starters


def _format_lines(row: pd.Series, prefix: str, spread_label: str, total_label: str) -> dict[str, str]:
    """Return the spread, from the favourite's side, and the total in the columns that start with `prefix`."""
    lines = {}
    spread = row.get(f"{prefix}_spread", np.nan)
    if pd.notna(spread):
        favourite = row["home" if spread < 0 else "away"]
        handicap = -round(abs(spread), 2)
        lines[spread_label] = f"{favourite} {format_score(handicap)}" if handicap else "Level"
    total = row.get(f"{prefix}_total", np.nan)
    if pd.notna(total):
        lines[total_label] = format_score(round(total, 2))
    return lines


def _format_bet(row: pd.Series, sport: Sport, show_market: bool) -> str:
    selection, *line = str(row["bet"]).split(maxsplit=1)
    name = get_full_name(row[selection], sport) if selection in SIDES else selection
    if line and not show_market:  # A line is part of a bookmaker's odds.
        return f"{name}, at the market's line"
    return " ".join([name, *line])


def _build_score_rows(row: pd.Series, sport: Sport) -> list[CardRow]:
    if not sport.is_known or not has_scores(row):
        return []
    pmf = compute_score_matrices(row.to_dict(), sport).final
    if sport.scoring is Scoring.POINTS:  # No exact score is probable enough to list.
        return _build_margin_rows(pmf, row)
    order = np.argsort(-pmf, axis=None, kind="stable")[:_SCORELINE_COUNT]
    outcomes = {1: "home", 0: "draw", -1: "away"}
    return [
        CardRow(f"{home}–{away}", pmf[home, away], outcomes[np.sign(home - away)])
        for home, away in zip(*np.unravel_index(order, pmf.shape), strict=True)
    ]


def _build_margin_rows(pmf: FloatArray, row: pd.Series) -> list[CardRow]:
    """Return the probability of each band of the winning margin, from the largest home win downward."""
    home_margins = np.subtract(*np.indices(pmf.shape))
    return [
        CardRow(f"{row[side]} by {label}", pmf[(home_margins >= low) & (home_margins <= high)].sum(), side)
        for side, label, low, high in _MARGIN_BANDS
    ]


def _build_market_rows(row: pd.Series, sport: Sport, odds_format: str) -> list[CardRow]:
    """Return the main markets. Of a market with several lines, only the one nearest to even is shown."""
    table = markets(row, sport.name).reset_index(drop=True)
    odds_texts = _format_odds(table[["fair_odds"]], odds_format)["fair_odds"]
    names = {side: get_full_name(row[side], sport) for side in SIDES} | {"draw": "Draw"}
    main_line_indices = set()
    for market in ("total", sport.handicap_name):
        first_selections = table["probability"][table["market"] == market].iloc[::2]
        if len(first_selections):
            index = (first_selections - 0.5).abs().idxmin()
            main_line_indices |= {index, index + 1}
    rows = []
    for offer in table.itertuples():
        if offer.market in _MARKET_LABELS:
            label = _MARKET_LABELS[offer.market].format(names[offer.selection])
        elif (offer.market, offer.selection) == ("both_to_score", "yes"):
            label = "Both teams to score"
        elif offer.Index not in main_line_indices:
            continue
        elif offer.market == "total":
            label = f"{offer.selection.capitalize()} {format_score(offer.line)}"
        else:
            label = f"{names[offer.selection]} {format_signed(offer.line, 2).rstrip('0').rstrip('.')}"
        rows.append(CardRow(label, offer.probability, odds=odds_texts[offer.Index]))
    return rows


def _build_component_rows(explanation: Explanation, index: int) -> list[CardRow]:
    components = explanation.table.loc[index]
    names = [name for name in explanation.parts if abs(components[name]) >= _MIN_COMPONENT_SIZE]
    return [
        CardRow(
            _COMPONENT_LABELS.get(name, name.replace("_", " ").capitalize()),
            components[name],
            "home" if components[name] >= 0 else "away",
        )
        for name in [*names, "expected_margin"]
    ]
