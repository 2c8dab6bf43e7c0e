"""Open bets, which count toward the exposure limits of new advice."""

import sqlite3

import pandas as pd

from leagues.text import format_count
from predictor.ledger.linking import Schedule
from predictor.ledger.profit_and_loss import PLACED, format_bet, read_bets
from predictor.ledger.rows import OPPOSITE_SIDES, read_matches

_EXPOSURE_PERIOD = pd.Timedelta(days=7)
_MAX_NOTES = 30


def get_open_bets(db: sqlite3.Connection, schedule: Schedule, day: pd.Timestamp) -> pd.DataFrame:
    """Return the bets made by `day` on matches from a week before it, with `schedule`'s names and sides."""
    bets = read_bets(db)
    was_made = bets["placed_on"].isna() | (bets["placed_on"] <= f"{day:%Y-%m-%d}") | (bets["kind"] == PLACED)
    is_active = (bets["sport"] == schedule.sport) & ~bets["voided"] & (bets["status"] != "cancelled")
    bets = bets[was_made & is_active & (bets["date"] >= day - _EXPOSURE_PERIOD)]

    links = schedule.link_matches(read_matches(db, schedule.sport))
    is_swapped = bets["match"].isin([match["key"] for match, row in links if schedule.is_swapped(row, match)])
    return bets.assign(
        home=bets["home"].mask(is_swapped, bets["away"]).map(schedule.get_name),
        away=bets["away"].mask(is_swapped, bets["home"]).map(schedule.get_name),
        selection=bets["selection"].mask(is_swapped, bets["selection"].replace(OPPOSITE_SIDES)),
    )


def to_stake_fractions(bets: pd.DataFrame, max_stake_fraction: float) -> pd.DataFrame:
    """Return open `bets` as the argument `running` of `predict`, with stakes as fractions of the bankroll.

    The bankroll is unknown, so a placed bet counts as the same advised bet, or else as `max_stake_fraction`.
    """
    is_placed = bets["kind"] == PLACED
    bets = pd.concat([bets[~is_placed], bets[is_placed].assign(stake=max_stake_fraction)])
    is_duplicate = bets.duplicated(["match", "market", "selection"]) & (bets["kind"] == PLACED)
    return bets.loc[~is_duplicate, ["date", "home", "away", "nth", "market", "stake"]].reset_index(drop=True)


def describe_open_bets(bets: pd.DataFrame, fixtures: pd.DataFrame) -> list[str]:
    """Return a note for each of the open `bets` that is on one of `fixtures`."""
    bets = bets.merge(fixtures[["date", "home", "away"]].drop_duplicates())
    notes = [
        f"Already {bet.kind}: bet {bet.number}, {format_bet(bet)}." for _, bet in bets[:_MAX_NOTES].iterrows()
    ]
    if len(bets) > _MAX_NOTES:
        omitted = format_count(len(bets) - _MAX_NOTES, "more bet is", "more bets are")
        notes.append(f"{omitted} already open: `predictor bet LEDGER` lists them.")
    return notes
