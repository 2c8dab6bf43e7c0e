"""Synchronizing a ledger and recording predictions. `now` is the current time as an ISO timestamp in UTC."""

import sqlite3

from leagues.text import format_count
from predictor.forecasting.result import Predictions
from predictor.ledger import placed, recording
from predictor.ledger.linking import Schedule
from predictor.ledger.profit_and_loss import describe_unmatched_bets, read_bets


def synchronize(db: sqlite3.Connection, schedule: Schedule | None, now: str) -> None:
    """Record the dates, results and closing odds that `schedule` adds, and link the unmatched bets."""
    if schedule:
        recording.update_matches(db, schedule, now)
        placed.link_unmatched_bets(db, schedule, now)
        recording.add_closing_prices(db, schedule, now)


def record_predictions(db: sqlite3.Connection, predictions: Predictions, schedule: Schedule, now: str) -> str:
    """Synchronize `db` with `schedule`, add `predictions`, and return a summary for the user."""
    result_count = recording.update_matches(db, schedule, now)
    counts = recording.add_forecasts(db, predictions, schedule, now)
    placed.link_unmatched_bets(db, schedule, now)
    recording.add_closing_prices(db, schedule, now)
    sentences = [
        f"Ledger: {format_count(counts['new'] + counts['late'], 'forecast')} added,"
        f" {counts['duplicate']} already there, {format_count(result_count, 'result')} settled."
    ]
    if counts["bets"]:
        sentences.append(f"Advised bets recorded: {counts['bets']}.")
    if counts["late"]:
        subject = format_count(
            counts["late"], "was made after the start, and stays", "were made after the start, and stay"
        )
        sentences.append(f"{subject} out of the live record.")
    return " ".join(sentences + describe_unmatched_bets(read_bets(db)))
