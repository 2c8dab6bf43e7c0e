"""Tables computed from final results, against the published ones."""

import pandas as pd
import pytest
from seasons import ConstantModel

import leagues
import predictor


def project(matches, **options):
    return predictor.simulate(matches, ConstantModel(), runs=40, fixed_strengths=True, **options)


def test_english_tables(data):
    standings = pd.read_csv(data / "soccer/tables/fjelstul_english_standings.csv").query("season >= 1995")
    season_count = 0
    for file in sorted((data / "soccer").glob("football-data*/mmz4281/[012]*/E[0-3].csv")):
        matches = leagues.read(file)
        year = matches["season"].iat[0]
        expected = standings[
            (standings["season"] == year) & (standings["tier"] == int(file.stem[1]) + 1)
        ].sort_values("position")
        if expected.empty:
            continue
        # The sources spell clubs differently, so a club is identified by its goals and its points.
        sides = [
            matches.set_axis(matches[a].astype(str))[[f"{a}_score", f"{b}_score"]]
            for a, b in (("home", "away"), ("away", "home"))
        ]
        goals = pd.concat(x.set_axis(["scored", "conceded"], axis=1) for x in sides)
        records = (
            goals.assign(wins=goals["scored"] > goals["conceded"]).groupby(level=0).sum().apply(tuple, axis=1)
        )
        published = list(zip(expected["goals_for"], expected["goals_against"], expected["wins"], strict=True))
        deductions = dict(zip(published, expected["point_adjustment"], strict=True))
        table = project(
            matches, deductions={team: deductions[record] for team, record in records.items()}
        ).table
        assert records[table["team"]].tolist() == published, file
        assert table["points"].tolist() == expected["points"].tolist(), file
        season_count += 1
    assert season_count >= 20


def test_world_cups(data):
    standings = pd.read_csv(data / "soccer/tables/fjelstul_worldcup_group_standings.csv")
    standings = standings.replace({"Serbia and Montenegro": "Serbia", "Yugoslavia": "Serbia"})
    champions = ["France", "Brazil", "Italy", "Spain", "Germany", "France", "Argentina", "Spain"]
    by_lot = []
    editions = leagues.read(sorted(data.glob("soccer/tournaments/worldcup.json/*/worldcup.json")))
    for year, champion in zip(range(1998, 2027, 4), champions, strict=True):
        matches = editions[editions["season"].isin([year - 4, year])]
        projection = project(matches, league="world-cup")
        assert projection.certain.loc[champion, "p_title"] == "clinched"
        by_lot += projection.positions.index[projection.positions.max(axis=1) < 1].tolist()
        expected = standings[standings["tournament_id"] == f"WC-{year}"].sort_values(
            ["group_name", "position"]
        )
        if len(expected):
            assert projection.table["points"].tolist() == expected["points"].tolist()
            place = expected.set_index("team_name")["position"]
            for team in place.index:
                assert projection.positions.loc[team, place[team]] > 0, (year, team)
        # The bracket that the rules give is the one that was played.
        knockout = matches[matches["playoff"]]
        for size in (32, 16, 8, 4) if year == 2026 else (16, 8, 4):
            games = knockout.tail(size).head(size // 2)
            ties = project(matches[matches["date"] < games["date"].min()], league="world-cup").ties
            pairs = {frozenset(pair) for pair in games[["home", "away"]].to_numpy()}
            assert {frozenset(pair) for pair in ties[["home", "away"]].to_numpy()} <= pairs
            assert len(ties) >= len(pairs) - (year == 2018)
    assert sorted(by_lot) == ["Japan", "Senegal"]


def test_champions_after_a_split(data):
    champions = {
        "2024-25/sco.1": ("Celtic", 92),
        "2018-19/at.1": ("Salzburg", 52),
        "2020-21/at.1": ("Salzburg", 51),
        "2023-24/at.1": ("Sturm", 44),
        "2018-19/be.1": ("Genk", 52),
        "2020-21/be.1": ("Brugge", 44),
        "2024-25/be.1": ("Gilloise", 56),
        "2024-25/gr.1": ("Olympia", 75),
    }
    for file, (name, points) in champions.items():
        projection = project(leagues.read(data / f"soccer/openfootball-more/{file}.json"))
        assert name in projection.table.loc[0, "team"], file
        assert (projection.table.loc[0, "points"], projection.certain["p_title"].iat[0]) == (
            points,
            "clinched",
        ), file


def test_league_phase_2024(data):
    files = [data / f"soccer/cups/champions-league/{season}/cl.txt" for season in ("2023-24", "2024-25")]
    matches = leagues.read(files)
    projection = project(matches, as_of="2025-01-30")
    top_8 = ["Liverpool", "Barcelona", "Arsenal", "Inter", "Ath Madrid", "Leverkusen", "Lille", "Aston Villa"]
    assert projection.table["team"].head(8).tolist() == top_8
    play_off = matches[matches["stage"] == "play_off"]
    clinched = projection.certain.index[projection.certain["p_top_24"] == "clinched"]
    assert set(clinched) == {*top_8, *play_off["home"]}
    # The file of 2023/24 has no letters for its groups.
    assert project(matches, season=2023).certain.loc["Real Madrid", "p_title"] == "clinched"


def test_walkover_is_inferred_from_the_next_round(data):
    projection = project(leagues.read(data / "soccer/cups/england/2020-21/eflcup.txt"))
    assert projection.certain.loc[["Tottenham", "Leyton Orient"], "p_round_of_16"].tolist() == [
        "clinched",
        "out",
    ]


@pytest.mark.parametrize("state", ["before_kickoff", "after_48_games", "after_groups"])
def test_world_cup_2026_snapshots(data, state):
    directory = data / "soccer/tournaments/worldcup.json"
    matches = leagues.read([directory / "2022/worldcup.json", directory / f"earlier/2026_{state}.json"])
    table = predictor.simulate(matches, season=2026, runs=200).table
    assert table.filter(regex="^p_").sum().tolist() == pytest.approx([12, 32, 16, 8, 4, 2, 1])
    assert table.groupby("group")["p_group_winner"].sum().tolist() == pytest.approx([1] * 12)
    assert table["p_title"].max() < 0.5


def test_internationals_supply_the_knockout_matches_missing_from_a_snapshot(data):
    saved = data / "soccer/tournaments/worldcup.json/earlier/2026_before_kickoff.json"
    matches = leagues.read([saved, data / "soccer/international_results/results.csv"])
    assert (matches["league"] == "world-cup").sum() == 103  # All but the match for third place.
    assert project(matches, league="world-cup").certain.loc["Spain", "p_title"] == "clinched"


def test_spanish_promotion_play_offs(data):
    matches = leagues.read(data / "soccer/spi/spi_matches.csv")
    for year in (2017, 2018, 2020, 2021):  # The file lacks a leg of the final of 2019.
        projection = project(matches[(matches["league"] == "la-liga-2") & (matches["season"] == year)])
        top_division = matches[(matches["league"] == "la-liga") & (matches["season"] == year + 1)]
        promoted = projection.table["team"][projection.table["p_promotion"] == 1]
        assert set(promoted) == set(projection.table["team"]) & set(top_division["home"]), year
