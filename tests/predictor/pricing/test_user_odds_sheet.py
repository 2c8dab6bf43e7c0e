"""A price sheet that is blended with the user's odds ignores the lines that those odds supersede."""

import pandas as pd
from samples import simulated

import predictor
from predictor.forecasting.price_sheet import build_price_sheet


def test_superseded_source_lines_do_not_contradict_user_odds():
    matches = simulated("nfl").filter(regex="^(?!.*(odds_handicap|odds_over|odds_under|_line$))")
    fixture = matches.iloc[-1]
    lines = {"handicap_line": -7.0, "total_line": 60.5}
    for selection in ("handicap_home", "handicap_away", "over", "under"):
        lines[f"odds_{selection}"] = 1.91
    lines |= {f"early_{name}": value for name, value in lines.items()}
    lines = pd.DataFrame(lines, [fixture.name])  # The model must not learn from these lines.

    def price_match(table):
        predictions = predictor.predict(
            table,
            as_of=fixture["date"],
            match=(fixture["home"], fixture["away"]),
            prices=(2.2, 1.7),
            adjust={fixture["home"]: -6},
            trust=0,
        )
        return build_price_sheet(predictions, 0, totals=[45.5], handicaps=[-3]).table

    with_lines, without_lines = price_match(matches.assign(**lines)), price_match(matches)
    pd.testing.assert_frame_equal(with_lines, without_lines)
    assert with_lines.query("market == 'spread' and selection == 'home'")["probability"].item() < 0.37
