"""Classification of competitions by name."""

import pytest

from leagues.catalog import is_cup, is_mixed_internationals


@pytest.mark.parametrize("name", ["fa-cup", "Landespokal", "Svenska Cupen", "Supercoppa", "County Shield"])
def test_cups_by_name(name):
    assert is_cup(name)


@pytest.mark.parametrize("name", ["epl", "Cupertino League", "Sunday", "internationals"])
def test_other_names_are_not_cups(name):
    assert not is_cup(name)


def test_only_internationals_pool_several_competitions():
    assert [is_mixed_internationals(name) for name in ("internationals", "world-cup", "epl")] == [
        True,
        False,
        False,
    ]
