"""The ledger's file: opening it in one transaction, and migrating it to the current format."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path

from leagues.errors import UserError
from predictor.ledger.migration import fill_format_2, fill_format_3

FORMAT = 3
_APPLICATION_ID = int.from_bytes(b"SpPr")
_LOCK_TIMEOUT_SECONDS = 120
_SQLITE_HEADER = b"SQLite format 3\0"


class LedgerError(UserError):
    """A file that cannot be used as a ledger."""


def is_ledger(path: str | os.PathLike[str]) -> bool:
    """Return whether the file at `path` is an SQLite database, as a ledger is.

    SQLite writes the header on commit, so during or after an interrupted first transaction the header is
    zeros and a journal exists. The next connection rolls that transaction back.
    """
    try:
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            header = file.read(len(_SQLITE_HEADER))
        has_journal = Path(f"{Path(path).resolve()}-journal").is_file()
        return header == _SQLITE_HEADER or (has_journal and not any(header))
    except OSError:
        return False


@contextmanager
def open_for_writing(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the ledger at `path` in one atomic transaction, creating or migrating it if necessary."""
    _check_not_other_file(path)
    with _connect(path.absolute(), path) as db, db:
        db.execute("BEGIN IMMEDIATE")
        _migrate(db, path)
        yield db


@contextmanager
def open_for_reading(path: Path, *, missing_ok: bool = False) -> Iterator[sqlite3.Connection]:
    """Open an in-memory copy of the ledger at `path`, which can be migrated and settled without writing.

    With `missing_ok`, a ledger that does not exist yet is empty. So is a file of 0 bytes, which is what the
    rollback of a first transaction leaves.
    """
    if missing_ok or (path.is_file() and not path.stat().st_size):
        _check_not_other_file(path)
    else:
        require_ledger(path)
    with _connect(":memory:", path) as db:
        if is_ledger(path):
            with _connect(path.absolute(), path) as stored:
                stored.backup(db)
        _migrate(db, path)
        yield db


def require_ledger(path: Path) -> None:
    """Raise LedgerError unless `path` is an existing ledger."""
    if not is_ledger(path):
        cause = "is not a ledger" if path.exists() else "does not exist"
        raise LedgerError(f"{path} {cause}. The first recorded forecast or bet creates a ledger.")


def _check_not_other_file(path: Path) -> None:
    if path.is_file() and path.stat().st_size and not is_ledger(path):
        raise LedgerError(f"{path} exists and is not a ledger. Choose another name.")


@contextmanager
def _connect(database: Path | str, ledger_path: Path) -> Iterator[sqlite3.Connection]:
    """Connect to `database`, and convert any SQLite error to a LedgerError that names `ledger_path`."""
    try:
        with closing(sqlite3.connect(database, timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            yield db
    except sqlite3.Error as error:
        raise LedgerError(f"Cannot use the ledger {ledger_path}: {error}. It is unchanged.") from None


def _migrate(db: sqlite3.Connection, path: Path) -> None:
    """Bring `db` to the current format. Each format only adds tables, so no migration can lose a row."""
    if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        _create_tables(db, 1)
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise LedgerError(f"{path} is another program's database. Choose another name.")
    stored_format = db.execute("PRAGMA user_version").fetchone()[0]
    if stored_format > FORMAT:
        raise LedgerError(f"{path} is from a newer version. Upgrade sports-predictor.")
    for format_number, fill_tables in ((2, fill_format_2), (3, fill_format_3)):
        if stored_format < format_number:
            _create_tables(db, format_number)
            fill_tables(db)


def _create_tables(db: sqlite3.Connection, format_number: int) -> None:
    """Create the tables that a format adds, with triggers that make them append-only."""
    schema = (files("predictor") / f"ledger/format{format_number}.sql").read_text(encoding="utf-8")
    for statement in schema.split(";"):  # `executescript` would commit the transaction.
        db.execute(statement)
    abort = "SELECT RAISE(ABORT, 'a ledger is never rewritten')"
    for table in re.findall(r"CREATE TABLE (\w+)", schema):
        for event in ("UPDATE", "DELETE"):
            db.execute(f"CREATE TRIGGER no_{event}_{table} BEFORE {event} ON {table} BEGIN {abort}; END")
    db.execute(f"PRAGMA user_version = {format_number}")
