import numpy as np
import pandas as pd
import pytest

import leagues
import predictor

CLUBS = ["Burnley", "Alder", "Birch", "Cedar"]


@pytest.fixture
def results():
    pairs = [(home, away) for home in CLUBS for away in CLUBS if home != away] * 2
    table = pd.DataFrame(pairs, columns=["home", "away"])
    table["date"] = pd.date_range("2024-08-03", periods=len(table), freq="7D")
    table[["home_score", "away_score"]] = np.random.default_rng(0).poisson(1.4, (len(table), 2))
    return table


def test_a_newcomer_that_resembles_a_known_team_can_be_confirmed(results, write, cli):
    source = write(results.to_csv(index=False))
    fixtures = write("home,away\nBromley,Alder\n", "fixtures.csv")
    arguments = ["predict", source, "--sport", "soccer", "--model", "elo", "--fixtures", fixtures]
    code, _, error = cli(*arguments)
    assert code == 2
    assert "--new-team Bromley" in error
    code, output, _ = cli(*arguments, "--new-team", "Bromley")
    assert code == 0
    assert "Bromley" in output


def test_confirming_one_newcomer_accepts_no_other_misspelling(results):
    fixtures = pd.DataFrame({"home": ["Bromley"], "away": ["Aldre"]})
    with pytest.raises(leagues.UserError, match="no team 'Aldre'"):
        predictor.predict(results, predictor.Elo(), fixtures=fixtures, new_teams=["Bromley"])


def test_an_alias_learned_from_a_second_source_applies_to_arguments(results):
    matches = leagues.read(results, results.replace("Birch", "The Owls"), sport="soccer")
    fixtures = pd.DataFrame({"home": ["The Owls"], "away": ["Alder"]})
    for arguments in ({"fixtures": fixtures}, {"match": ("The Owls", "Alder")}):
        assert predictor.predict(matches, predictor.Elo(), **arguments).table["home"].tolist() == ["Birch"]
