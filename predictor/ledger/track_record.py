"""Reading a ledger's forecasts, and selecting those that form its live track record."""

import sqlite3

import pandas as pd

from leagues.diagnostics import Diagnostic
from leagues.schema.columns import is_early
from leagues.schema.prices import RESULT_ODDS
from leagues.text import format_count
from predictor.ledger.linking import Schedule
from predictor.ledger.prices import read_closing_odds
from predictor.ledger.profit_and_loss import INCLUDE_LATE
from predictor.ledger.recording import align_forecasts, assign_sport
from predictor.ledger.rows import read_frame

_FORECASTS_QUERY = """
SELECT l.date, l.league, l.season, l.home, l.away, m.name AS model, f.p_home, f.p_draw, f.p_away, f.made_at,
    f.as_of, l.starts_at, f.late OR f.made_at >= l.starts_at AS late, l.sport, l.status, l.home_score,
    l.away_score, l.decided_in, l.result_only, l.neutral, l.playoff, l.odds_home, l.odds_draw, l.odds_away,
    l.odds_source, f.match, m.version, m.settings, f.details
FROM forecasts f JOIN latest l ON l.key = f.match JOIN models m ON m.id = f.model ORDER BY f.id
"""


def read_forecasts(db: sqlite3.Connection, schedule: Schedule | None = None) -> pd.DataFrame:
    """Return every forecast with its match's latest state, under the names and dates of any `schedule`."""
    if schedule:
        assign_sport(db, schedule)
    table = read_frame(db, _FORECASTS_QUERY).astype(
        dict.fromkeys(["p_home", "p_draw", "p_away", "home_score", "away_score", *RESULT_ODDS.prices], float)
        | dict.fromkeys(["late", "neutral", "playoff"], bool)
        | {"odds_source": "str", "result_only": "boolean"}
    )
    # Where the results came without closing odds, a feed may have given some just before the start.
    closing = read_closing_odds(db, pd.Index(table["match"].unique()))
    closing = closing.reindex(index=table["match"], columns=RESULT_ODDS.prices).set_axis(table.index)
    lacks_closing_odds = table["odds_home"].isna() | is_early(table["odds_source"])
    uses_feed = lacks_closing_odds & closing["odds_home"].notna() & (table["status"] == "played")
    table.loc[uses_feed, list(RESULT_ODDS.prices)] = closing[uses_feed]
    table.loc[uses_feed, "odds_source"] = None
    table["date"] = pd.to_datetime(table["date"])
    return align_forecasts(db, table, schedule) if schedule and len(table) else table


def select_scored_forecasts(table: pd.DataFrame, *, include_late: bool) -> tuple[pd.DataFrame, list[str]]:
    """Select each model's last forecast before each start.

    Args:
        table: The result of `read_forecasts`.
        include_late: For a match without such a forecast, use the last one made after the start.

    Returns:
        The forecasts in the format of `backtests.score`, and notes, of which the first says what they are.
    """
    scored = (
        table.sort_values("late", ascending=False, kind="stable") if include_late else table[~table["late"]]
    )
    scored = scored.drop_duplicates(["match", "model"], keep="last").sort_values(["date", "match"])
    notes = ["This is the live record: each match's last forecast before its start."]
    if include_late and scored["late"].any():
        subject = format_count(scored["late"].sum(), "forecast was", "forecasts were")
        notes = [f"This is no live record: {subject} made after the start."]
    elif table["late"].any():
        subject = format_count(table["late"].sum(), "forecast was", "forecasts were")
        notes.append(Diagnostic(f"{subject} made after the start, and left out.", remedy=INCLUDE_LATE))
    ledger_columns = ["made_at", "as_of", "starts_at", "late", "match", "version", "settings", "details"]
    return scored.drop(columns=ledger_columns), notes
