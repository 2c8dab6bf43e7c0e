"""`MatchData`: cached odds, metadata, and isolation from the match table."""

import numpy as np
import pandas as pd
import pytest

from leagues import match_data
from leagues.markets.offers import extract_odds
from leagues.match_data import MatchData
from leagues.schema.metadata import with_metadata


@pytest.fixture
def table():
    columns = {
        "sport": "soccer",
        "odds_home": [2.0, np.nan, 1.5, 3.0],
        "odds_draw": [3.4, np.nan, 4.0, 3.2],
        "odds_away": [3.8, np.nan, 7.0, 2.5],
        "total_line": [2.5, 2.5, np.nan, 3.0],
        "odds_over": [1.9, 2.1, np.nan, 1.8],
        "odds_under": [1.9, 1.7, np.nan, 2.0],
    }
    return with_metadata(pd.DataFrame(columns, index=[10, 11, 12, 13]), aliases={"Spurs": "Tottenham"})


def test_odds_are_extracted_once(table, monkeypatch):
    data = MatchData.from_frame(table)
    assert data.odds["match"].tolist() == [0, 0, 1, 2, 3, 3]
    monkeypatch.setattr(match_data, "extract_odds", None)
    pd.testing.assert_frame_equal(data.odds, extract_odds(table))


def test_from_frame_preserves_metadata_and_isolates_changes(table):
    data = MatchData.from_frame(table)
    table.loc[10, "odds_home"] = 9.0
    assert data.matches.loc[10, "odds_home"] == 2.0
    assert data.metadata.aliases == {"Spurs": "Tottenham"}
    assert data.matches.attrs == {"aliases": {"Spurs": "Tottenham"}}
