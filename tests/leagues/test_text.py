import numpy as np

from leagues.text import format_count


def test_format_count_pluralises():
    assert [format_count(n, "match") for n in (0, 1, 1200)] == ["0 matches", "1 match", "1,200 matches"]
    assert format_count(np.int64(1), "result is", "results are") == "1 result is"
    assert format_count(2, "result is", "results are") == "2 results are"
    assert format_count(2, "bet") == "2 bets"
