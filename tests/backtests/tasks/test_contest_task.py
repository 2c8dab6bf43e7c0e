"""Backtests of contests, with user-defined models."""

import numpy as np
import pandas as pd
import pytest

import backtests
import leagues


@pytest.fixture(scope="module")
def races():
    """Twelve races of three or four runners, two a day. Each has one more entrant, who is withdrawn."""
    rows = []
    for race in range(12):
        event = {"date": f"2024-03-{race // 2 + 1:02}", "event": f"race {race}"}
        for runner in range(3 + race % 2):
            rows.append(event | {"entrant": "ABCD"[runner], "rank": runner + 1, "odds": 3.0})
        rows.append(event | {"entrant": "E", "status": "non_runner"})
    return leagues.read(pd.DataFrame(rows))


class Uniform:
    def update(self, results):
        pass

    def predict(self, fixtures):
        return 1 / fixtures.groupby("event")["entrant"].transform("size").to_numpy()


def test_a_window_of_contests_matches_hand_calculation(races):
    result = backtests.run(races, Uniform(), start="2024-03-03", end="2024-03-04", period="week")
    assert isinstance(result, backtests.Result)
    assert isinstance(result, backtests.ContestResult)
    assert result.forecasts["p_win"].tolist() == pytest.approx(([1 / 3] * 3 + [1 / 4] * 4) * 2)
    assert result.summary["log_loss"][0] == pytest.approx(np.log(12) / 2)
    with pytest.raises(leagues.UserError, match="two sides only"):
        result.bet()


def test_a_model_sees_only_earlier_days_and_no_result_or_price(races):
    calls = []

    class Spy(Uniform):
        last = pd.Timestamp.min

        def update(self, results):
            self.last = results["date"].max()

        def predict(self, fixtures):
            calls.append((self.last < fixtures["date"].min(), {"rank", "status", "odds"} & set(fixtures)))
            return super().predict(fixtures)

    backtests.run(races, Spy())
    assert calls == [(True, set())] * 6


def test_probabilities_that_do_not_sum_to_one_are_rejected(races):
    class Unnormalized(Uniform):
        def predict(self, fixtures):
            return np.full(len(fixtures), 0.5)

    with pytest.raises(backtests.ForecastError, match="sum to 1"):
        backtests.run(races, Unnormalized())


def test_the_contract_catches_a_fast_path_with_look_ahead(races):
    class LeakyModel(Uniform):
        def walk_forward(self, table, bounds):
            return (table["rank"] == table.groupby("event")["rank"].transform("min")).to_numpy(float)

    assert backtests.check_contract(Uniform(), races) is None
    with pytest.raises(backtests.ForecastError, match="no result"):
        backtests.check_contract(LeakyModel(), races)
