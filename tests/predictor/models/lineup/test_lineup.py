import pandas as pd
import pytest

import backtests
import leagues
import predictor


@pytest.fixture(scope="module")
def nba(data):
    return leagues.read(data / "nba")


def test_team_and_player_logs_are_one_table(nba, data):
    assert len(nba) == sum(len(pd.read_csv(file)) for file in data.glob("nba/team_game_logs*")) / 2
    assert nba["home_box"].notna().all()


def test_lineup_beats_team_elo(nba):
    scores = backtests.run(nba, [predictor.Lineup(), predictor.Elo()], season=2021).scores
    assert scores["log_loss"][0] < scores["log_loss"][1]


def test_the_contract_holds_with_box_scores(nba):
    assert backtests.check_contract(predictor.Lineup(), nba.head(200)) is None


def test_supplied_ratings_count_only_from_the_next_season(nba):
    def predict_denver(year):
        model = predictor.Lineup(player_ratings={year: {"Nikola Jokic": (30, 30)}} if year else {})
        return backtests.run(nba, model, season=2021).forecasts.query("home == 'DEN'")["p_home"]

    assert predict_denver(2022).equals(predict_denver(None))
    assert predict_denver(2021).mean() > predict_denver(None).mean() + 0.02


def test_user_lineup_replaces_the_projection(nba):
    model = predictor.Lineup().fit(nba)
    roster = model.players().query("team == 'DEN'")["player"].tolist()
    lineups = ["; ".join(f"{name}: 30" for name in names) for names in (roster[:8], roster[1:9])]
    fixtures = pd.DataFrame(
        {"date": "2023-06-20", "home": "DEN", "away": "MIA", "season": 2022, "home_lineup": lineups}
    )
    with_star, without_star = model.predict(fixtures)["p_home"]
    assert roster[0].startswith("Nikola Joki")
    assert with_star > without_star + 0.05


def test_ratings_and_history_are_relative_to_the_mean_team(nba):
    games = nba.head(300)
    model = predictor.Lineup().fit(games)
    ratings = model.ratings().set_index("team")
    assert ratings[["rating", "offence", "defence"]].mean().tolist() == pytest.approx([0, 0, 0], abs=1e-9)
    assert ratings["rating"].std() > 1
    last_day = model.history(games).query("date == date.max()")
    assert last_day["rating"].tolist() == pytest.approx(ratings.loc[last_day["team"], "rating"].tolist())
