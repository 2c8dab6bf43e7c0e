"""`Ledger`: an append-only SQLite record of the forecasts and bets made before each match."""

import datetime as dt
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import backtests
import leagues
from backtests import Betting, Staking
from backtests.walk_forward.protocols import Forecaster
from leagues.as_of.view import AsOfView
from leagues.diagnostics import Argument, join_diagnostics
from leagues.errors import UserError
from leagues.io.dates import parse_day
from leagues.loaders.files import Source
from leagues.read_log import logger
from leagues.text import format_count
from predictor.forecasting.predictions import predict
from predictor.forecasting.result import Predictions
from predictor.ledger import placed, profit_and_loss
from predictor.ledger.bet_files import read_bet_file
from predictor.ledger.linking import Schedule
from predictor.ledger.open_bets import describe_open_bets, get_open_bets, to_stake_fractions
from predictor.ledger.prices import read_prices
from predictor.ledger.profit_and_loss import describe_unmatched_bets, format_bet, read_bets, read_settled_bets
from predictor.ledger.rows import read_frame
from predictor.ledger.slips import BetSlip, parse_slip
from predictor.ledger.storage import LedgerError, open_for_reading, open_for_writing, require_ledger
from predictor.ledger.track_record import read_forecasts, select_scored_forecasts
from predictor.ledger.transactions import record_predictions, synchronize

_MODELS_QUERY = """
SELECT DISTINCT m.name FROM forecasts f JOIN models m ON m.id = f.model JOIN latest x ON x.key = f.match
WHERE x.sport = coalesce(?, x.sport) ORDER BY f.id
"""
_BET_LIST_COLUMNS = [
    *("number", "kind", "model", "date", "league", "home", "away"),
    *("market", "selection", "line", "bookmaker"),
    *("odds", "stake", "result", "profit", "clv", "late", "entered_at", "reference", "commission"),
]
_RESELECTION_OPTIONS = {"price", "trust"}
"""The arguments of `Staking` that would change which bets are selected."""


class EmptyRecordError(LedgerError):
    """A ledger with no forecast to score yet."""


def _get_current_time() -> str:
    return dt.datetime.now(dt.UTC).isoformat(timespec="seconds")


def _build_schedule(matches: pd.DataFrame | None) -> Schedule | None:
    return Schedule(leagues.as_matches(matches)) if matches is not None and len(matches) else None


class Ledger:
    """An append-only record of forecasts and bets. A method raises UserError if the file is not a ledger.

    Args:
        path: The SQLite file, which the first forecast or bet creates.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()

    @contextmanager
    def _read(
        self, schedule: Schedule | None = None, *, missing_ok: bool = False
    ) -> Iterator[sqlite3.Connection]:
        """Open an in-memory copy of the ledger, synchronized with `schedule`."""
        with open_for_reading(self.path, missing_ok=missing_ok) as db:
            synchronize(db, schedule, _get_current_time())
            yield db

    def predict(self, matches: pd.DataFrame, model: Forecaster | None = None, **options: Any) -> Predictions:
        """Call `predictor.predict`, and then `record`.

        A market of a match that already has a bet gets no new stake, and such bets count toward the
        exposure limits.

        Args:
            matches: The results so far and the fixtures.
            model: The model, or None for the default.
            options: Other arguments of `predictor.predict`.

        Returns:
            The predictions, with notes on the open bets and on what was recorded.
        """
        schedule = Schedule(leagues.as_matches(matches))
        day = AsOfView.build(schedule.table, options.get("as_of"), allow_stale=True).day  # `predict` checks.
        with self._read(schedule, missing_ok=True) as db:
            open_bets = get_open_bets(db, schedule, day)
        running = to_stake_fractions(open_bets, (options.get("staking") or Staking()).cap)
        predictions = predict(matches, model, running=running, **options)
        notes = [*describe_open_bets(open_bets, predictions.table), self._record(predictions, schedule)]
        return replace(predictions, notes=[*predictions.notes, *notes])

    def record(self, predictions: Predictions, matches: pd.DataFrame) -> str:
        """Settle earlier entries and add new forecasts, in one transaction.

        Args:
            predictions: The forecasts, odds and advised bets to add.
            matches: The match table that they were made from.

        Returns:
            A summary of what was recorded.
        """
        return self._record(predictions, Schedule(leagues.as_matches(matches)))

    def _record(self, predictions: Predictions, schedule: Schedule) -> str:
        with open_for_writing(self.path) as db:
            return record_predictions(db, predictions, schedule, _get_current_time())

    def bet(
        self,
        match: tuple[str, str],
        selection: str,
        price: float | str,
        stake: float | str,
        *,
        market: str | None = None,
        line: float | str | None = None,
        bookmaker: str | None = None,
        date: str | dt.date | None = None,
        matches: pd.DataFrame | None = None,
        commission: float | None = None,
    ) -> str:
        """Record one bet that you placed.

        Args:
            match: The home and the away team.
            selection: "home", "draw", "away", "over", "under" or a team's name.
            price: Decimal, American or fractional odds.
            stake: The amount, in your currency.
            market: "result", "total" or "handicap". By default it is inferred from `selection` and `line`.
            line: The total, or the handicap that is added to the score of the team that you back.
            bookmaker: Any name.
            date: The day of the match, if the two teams have several meetings.
            matches: A match table, for a match that the ledger does not have yet.
            commission: The fraction of the winnings that an exchange takes.

        Returns:
            A description of the recorded bet, with its number.

        Raises:
            UserError: A term is invalid, or the match is unknown or ambiguous.
        """
        values = {
            "home": match[0],
            "away": match[1],
            "selection": selection,
            "odds": price,
            # As text, 1.125 could be read with a thousands separator.
            "stake": f"{stake:.8f}" if isinstance(stake, float) else stake,
            "market": market,
            "line": line,
            "bookmaker": bookmaker,
            "date": None if date is None else f"{parse_day(date):%Y-%m-%d}",
        }
        texts = {name: str(value) for name, value in values.items() if value is not None}
        slip = parse_slip(texts, "Cannot record the bet: ")
        bets, duplicate_ids = self._add_slips([slip], matches, commission, skip_duplicates=False)
        sentences = [f"Bet {bets['number'].iat[0]}: {format_bet(bets.iloc[0])}."]
        if bets["late"].iat[0]:
            sentences.append("It was entered after the start, and is marked so.")
        if duplicate_ids:
            sentences.append(f"Bet {duplicate_ids[0]} is the same. If you placed only one, void this one.")
        return " ".join(sentences + describe_unmatched_bets(bets))

    def add_bets(
        self,
        source: Source,
        matches: pd.DataFrame | None = None,
        *,
        columns: Mapping[str, str] | None = None,
        date_order: str | None = None,
        commission: float | None = None,
    ) -> str:
        """Record the placed bets in a file or table, except those that the ledger already has.

        Args:
            source: The file or table of bets.
            matches: A match table with any match that the ledger lacks.
            columns: Maps a field to a header. `{"ignore": "A,B"}` skips columns.
            date_order: "dmy" or "mdy", as for `leagues.read`.
            commission: The rate for the rows that state none.

        Returns:
            A summary of what was recorded.

        Raises:
            UserError: A row is invalid, or has terms that cannot be settled. No row is then recorded.
        """
        slips = read_bet_file(source, columns, date_order)
        bets, duplicate_ids = self._add_slips(slips, matches, commission, skip_duplicates=True)
        sentences = [f"Ledger: {format_count(len(bets), 'bet')} added, {len(duplicate_ids)} already there."]
        if bets["late"].any():
            sentences.append(f"Marked as entered after the start: {bets['late'].sum()}.")
        return " ".join(sentences + describe_unmatched_bets(bets))

    def _add_slips(
        self,
        slips: Sequence[BetSlip],
        matches: pd.DataFrame | None,
        commission: float | None,
        *,
        skip_duplicates: bool,
    ) -> tuple[pd.DataFrame, list[int]]:
        """Record `slips` in one transaction. Return the new bets, and the ids of earlier equal ones."""
        if commission is not None:
            rate = Staking(commission=commission).commission  # This validates it.
            slips = [replace(slip, commission=rate) if slip.commission is None else slip for slip in slips]
        schedule = _build_schedule(matches)
        with open_for_writing(self.path) as db:
            now = _get_current_time()
            synchronize(db, schedule, now)
            new_ids, duplicate_ids = placed.add_placed_bets(
                db, slips, schedule, now, skip_duplicates=skip_duplicates
            )
            bets = read_bets(db)
        return bets[bets["number"].isin(new_ids)], duplicate_ids

    def void(self, *numbers: int) -> str:
        """Void bets, by appending a row for each.

        Args:
            numbers: The numbers of the bets.

        Returns:
            A description of each voided bet.

        Raises:
            UserError: A bet does not exist, or is void already.
        """
        require_ledger(self.path)
        with open_for_writing(self.path) as db:
            for number in dict.fromkeys(numbers):
                placed.void_bet(db, number, _get_current_time())
            bets = read_bets(db)
        voided = bets[bets["number"].isin(numbers)]
        return " ".join(f"Bet {bet.number} is void: {format_bet(bet)}." for _, bet in voided.iterrows())

    def bets(self, matches: pd.DataFrame | None = None) -> pd.DataFrame:
        """List every bet: open, settled or void.

        Args:
            matches: A match table with results that the ledger has not seen.

        Returns:
            One row per bet. `stake` and `profit` are fractions of the bankroll for an advised bet, and
            amounts for a placed one.
        """
        with self._read(_build_schedule(matches)) as db:
            bets = read_settled_bets(db)
        for note in profit_and_loss.describe_conflicts(bets):
            logger.warning("%s", note)
        is_regulation = pd.Series(map(profit_and_loss.is_regulation_bet, bets.itertuples()), bets.index, bool)
        markets = bets["market"].mask(is_regulation, "regulation")
        return bets.assign(market=markets, profit=bets["stake"] * bets["gain"])[_BET_LIST_COLUMNS]

    def prices(self) -> pd.DataFrame:
        """Return all observed odds in order of observation, each with its match and the time `seen_at`."""
        with self._read() as db:
            return read_prices(db)

    def forecasts(self) -> pd.DataFrame:
        """Return every forecast in the order in which it was made, with the latest state of its match."""
        with self._read() as db:
            return read_forecasts(db)

    def days(self) -> pd.Series:
        """Return the dates of the matches that have a forecast or a bet."""
        with self._read() as db:
            days = read_frame(db, "SELECT date FROM latest UNION SELECT coalesce(date, placed_on) FROM bets")
        return pd.to_datetime(days["date"].dropna())

    def betting(
        self,
        matches: pd.DataFrame | None = None,
        *,
        late: bool = False,
        sport: str | None = None,
        models: Iterable[str] | None = None,
        margin: str = "power",
        window: Mapping[str, Any] | None = None,
        **staking: Any,
    ) -> Betting:
        """Compute the profit, yield and closing line value (CLV) of the recorded bets.

        Args:
            matches: A match table with results and closing odds that the ledger has not seen.
            late: Count the bets that were entered after the start with the rest.
            sport: Report only this sport.
            models: Report only the advice of these models.
            margin: The method that removes the overround from the closing odds.
            window: May have a `season`, `start`, `end` and `league`.
            staking: Arguments of `Staking`, which size the advised bets as in a backtest.

        Returns:
            The bets, with a summary row for each model's advice and for the placed bets.

        Raises:
            UserError: `staking` has `price` or `trust`, which recorded bets cannot change.
        """
        if staking.keys() & _RESELECTION_OPTIONS:
            raise UserError(
                "Recorded bets keep their own price and trust. To select anew, score the forecasts."
            )
        plan = Staking(**staking)
        models = list(models or ())
        with self._read(_build_schedule(matches)) as db:
            bets = read_settled_bets(db, plan.commission, margin)
            names = read_frame(db, _MODELS_QUERY, [sport])["name"]
        return profit_and_loss.compute_profit_and_loss(
            profit_and_loss.filter_bets(bets, sport, models, window or {}, staking),
            [name for name in names if not models or name in models],
            plan,
            include_late=late,
            resize=bool(staking.keys() & {"fraction", "cap"}),
        )

    def score(
        self,
        matches: pd.DataFrame | None = None,
        *,
        late: bool = False,
        sport: str | None = None,
        **options: Any,
    ) -> backtests.Result:
        """Score the live record: each model's last forecast before each start.

        Args:
            matches: A match table with results and closing odds that the ledger has not seen.
            late: Also count the forecasts that were made after the start.
            sport: The sport to score, if the ledger has several.
            options: Arguments of `backtests.score`.

        Returns:
            The scores. The result's `bet()` gives `betting`.

        Raises:
            UserError: There is nothing to score yet, or the ledger has several sports and `sport` is None.
        """
        schedule = _build_schedule(matches)
        with self._read() as db:
            table = read_forecasts(db, schedule)
        table = table if sport is None else table[table["sport"] == sport]
        if table["sport"].nunique() > 1:
            cause = f"{self.path} holds {' and '.join(table['sport'].unique())}."
            raise LedgerError(cause, " Choose one with ", Argument("sport"), ".")
        scored, notes = select_scored_forecasts(table, include_late=late)
        if scored.empty or (matches is None and not (scored["status"] == "played").any()):
            cause = "There is no live forecast to score."
            if len(scored):
                cause = f"There is no result yet for {format_count(len(scored), 'forecast')}."
            raise EmptyRecordError(join_diagnostics([cause, *notes[1:]]))
        result = backtests.score(scored, matches, **options)

        def get_recorded_bets(**staking: Any) -> Betting:
            if not staking.keys() & _RESELECTION_OPTIONS:
                return self.betting(
                    matches,
                    late=late,
                    sport=sport,
                    models=options.get("models"),
                    margin=result.margin,
                    window=options,
                    **staking,
                )
            betting = result.bet(**staking)
            betting.notes.insert(
                0, "These bets are picked afresh, and are not those that the ledger advised."
            )
            return betting

        return replace(result, remarks=[*notes, *result.remarks[1:]], own_bets=get_recorded_bets)
