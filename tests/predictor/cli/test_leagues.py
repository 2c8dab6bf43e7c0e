import json


def list_providers_by_league(cli, *options):
    _, output, _ = cli("leagues", "--format", "json", *options)
    return {row["name"]: row["providers"].split() for row in json.loads(output)}


def test_each_league_shows_its_providers_with_the_default_first(cli):
    providers = list_providers_by_league(cli)
    assert providers["epl"][:2] == ["openfootball", "football-data"]
    assert providers["sweden"][0] == "football-data"
    assert providers["wsl"] == ["files"]


def test_one_providers_leagues(cli):
    names = set(list_providers_by_league(cli, "--provider", "openfootball"))
    assert "league-two" in names
    assert not names & {"sweden", "nfl", "demo"}
    code, _, error = cli("leagues", "--provider", "openfotball")
    assert code == 2
    assert "openfootball" in error
