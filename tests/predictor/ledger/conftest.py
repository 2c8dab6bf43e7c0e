import pandas as pd
import pytest

import predictor
from predictor.ledger import database


@pytest.fixture
def clock(monkeypatch):
    """A function that sets the ledger's current time, in UTC."""
    return lambda timestamp: monkeypatch.setattr(
        database, "_get_current_time", lambda: f"{pd.Timestamp(timestamp):%Y-%m-%dT%H:%M:%S}+00:00"
    )


@pytest.fixture
def ledger(tmp_path):
    return predictor.Ledger(tmp_path / "ledger.db")
