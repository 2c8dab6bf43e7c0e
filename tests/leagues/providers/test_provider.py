import json
from pathlib import Path

import numpy as np
import pytest

import leagues
from leagues import providers
from leagues.download.plans import Downloads, whole_history
from leagues.io.sheet import Batch, Document, to_categorical
from leagues.providers.provider import Provider
from leagues.sports import NFL


def test_a_new_provider_needs_only_its_object(mirror, monkeypatch):
    def read(file, options):
        columns = {"date": np.array([file.content["day"]], "datetime64[D]")}
        for side in ("home", "away"):
            columns |= {side: to_categorical([0], [file.content[side]]), f"{side}_score": np.array([7.0])}
        return Batch(file.name, np.array([1]), NFL, columns)

    downloads = Downloads(
        covers=lambda league: league.name == "nfl",
        plan=lambda request: whole_history("https://example.invalid/game.json", request),
    )
    new = Provider(name="new", takes=Document, recognises=lambda file, _: "day" in file.content, read=read)
    monkeypatch.setattr(providers, "PROVIDERS", (*providers.PROVIDERS, new))
    monkeypatch.setitem(providers.DOWNLOADS, "new", downloads)
    game = {"day": "2024-09-05", "home": "Chiefs", "away": "Ravens"}
    mirror.files["/example.invalid/game.json"] = json.dumps(game).encode()
    assert leagues.load("nfl", provider="new")["home"].tolist() == ["KC"]


def test_a_league_has_a_provider_or_asks_for_a_file():
    coded = [league for league in leagues.all_leagues() if league.openfootball or league.football_data]
    assert all(map(providers.list_providers, coded))
    with pytest.raises(leagues.UserError, match="Pass a file"):
        leagues.load("south-africa")


def test_the_manual_credits_every_provider():
    docs = Path(__file__).parents[3] / "docs"
    manual = " ".join((docs / "data.md").read_text(encoding="utf-8").split())
    assert [x.credit for x in providers.PROVIDERS if x.credit not in manual] == []


def test_a_season_far_in_the_future_is_rejected(mirror):
    with pytest.raises(leagues.UserError, match="from 1993 to today"):
        leagues.load("epl", season=2200, provider="football-data")


def test_player_logs_with_a_game_id_are_no_contests(write):
    logs = "GAME_ID,PLAYER_NAME,GAME_DATE,MATCHUP,PTS\n"
    logs += "1,Ada,2022-01-02,GSW vs. UTA,9\n1,Bo,2022-01-02,UTA @ GSW,7\n"
    assert leagues.read(write(logs))[["home", "home_score"]].to_numpy().tolist() == [["GSW", 9]]
