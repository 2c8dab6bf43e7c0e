import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leagues import odds


@given(
    st.lists(st.floats(0.3, 1), min_size=2, max_size=12),
    st.floats(0, 0.15),
    st.sampled_from(odds.OVERROUND_METHODS),
)
def test_remove_margin_inverts_add_margin(weights, overround, method):
    p = np.array(weights) / sum(weights)
    prices = odds.add_margin(p, overround, method)
    assert (1 / prices).sum() == pytest.approx(1 + overround)
    np.testing.assert_allclose(odds.remove_margin(prices, method), p, atol=1e-7)


@pytest.mark.parametrize("value_type", [int, str])
def test_american_odds_as_numbers_or_text(value_type):
    prices = [value_type(price) for price in (-200, -100, 100, 150)]
    assert odds.to_decimal(prices, "american").tolist() == [1.5, 2, 2, 2.5]
    with pytest.raises(ValueError, match="cannot be american"):
        odds.to_decimal([value_type(150), value_type(50)], "american")
