"""Prices, stakes and ledger settlement."""

import pandas as pd

import backtests
import leagues
import predictor

from . import synthetic
from .model_cases import AS_OF, read_league, read_running_league
from .registry import register_case, run_cli, write_csv

MARKETS = ("result", "total", "handicap")
MARGIN_METHODS = ("power", "multiplicative", "additive", "shin", "odds-ratio")


def get_next_fixture(matches):
    return matches[matches["date"] >= AS_OF].iloc[0]


@register_case("prices", *synthetic.SPORTS)
def price_markets(sport):
    forecasts = predictor.predict(read_running_league(sport), as_of=AS_OF, days=21, stakes=False).table
    mean_score = synthetic.SCORING[sport][0]
    lines = {"totals": [round(2 * mean_score) + x for x in (0, 0.25, 0.5)], "handicaps": [-3, -0.75, 0, 1.5]}
    tables = {"default lines": predictor.markets(forecasts), "lines": predictor.markets(forecasts, **lines)}
    if sport != "generic":
        tables["rates"] = predictor.markets_from_rates(1.04 * mean_score, 0.95 * mean_score, -0.05, sport)
    return tables


@register_case("prices-command", *synthetic.SPORTS)
def run_odds_command(sport):
    source = synthetic.hide_results(synthetic.simulate_league(sport).query("season == 2023"), AS_OF)
    home, away = get_next_fixture(source)[["home", "away"]]
    command = ("odds", write_csv(source), "--as-of", AS_OF, "--match", home, away)
    options = {
        "default": (),
        "trust": ("--trust", 0.4),
        "adjust": ("--adjust", f"{home}=0.5", "--neutral"),
    }
    return {name: run_cli(*command, *arguments) for name, arguments in options.items()}


@register_case("prices-conversion")
def convert_odds():
    tables = {"american": run_cli("convert", "-110", "+150"), "fractional": run_cli("convert", "3/2")}
    for method in MARGIN_METHODS:
        tables[f"remove {method}"] = predictor.convert([2.6, 2.4, 4.3], remove_margin=method)
        tables[f"add {method}"] = predictor.convert([0.5, 0.3, 0.2], add_margin=0.05, method=method)
    return tables


@register_case("stakes-backtest", *synthetic.SPORTS)
def backtest_stakes(sport):
    result = backtests.run(read_league(sport)[:130], predictor.Kalman(), inputs="stats", start="2021-10-01")
    kelly = result.bet(markets=MARKETS, stake="kelly", trust=0.5, commission=0.02, week_cap=0.1)
    early = result.bet(markets=MARKETS, price="early", trust=1, max_odds=4)
    assert set(kelly.bets["market"]) == set(MARKETS)
    return {"kelly": kelly.bets, "by market": kelly.by("market"), "early": early.summary}


@register_case("stakes-estimated-weight")
def stake_with_estimated_blend_weight():
    source = synthetic.simulate_league("soccer", team_count=20)
    result = backtests.run(leagues.read(source), predictor.Kalman(), inputs="stats")
    betting = result.bet(stake="kelly", markets=MARKETS, min_edge=0)
    matches = leagues.read(synthetic.hide_results(source, AS_OF))
    predictions = predictor.predict(matches, as_of=AS_OF, inputs="stats", markets=MARKETS)
    assert predictions.table["trust"].max() > 0
    return {"bets": betting.bets, "summary": betting.summary, "advice": get_offers(predictions)}


def get_offers(predictions):
    """Return the offers without the message text that explains a rejection."""
    return predictions.offers.drop(columns=["objection", "rejection_reason"], errors="ignore")


@register_case("stakes-predict", *synthetic.SPORTS)
def advise_stakes(sport):
    predictions = predictor.predict(read_running_league(sport), as_of=AS_OF, markets=MARKETS, trust=0.6)
    assert len(predictions.bets)
    return {"forecasts": predictions.summary, "offers": get_offers(predictions)}


@register_case("stakes-user-prices")
def advise_at_user_prices():
    source = synthetic.simulate_league("nfl")
    home, away = get_next_fixture(source)[["home", "away"]]
    command = ("predict", write_csv(source), "--as-of", AS_OF, "--match", home, away, "--trust", 1)
    return {
        "result": run_cli(*command, "--prices", "2.1,1.8", "--starter", f"{home}={home} second"),
        "total": run_cli(*command, "--prices", "1.9,1.9", "--market", "total", "--line", 38),
    }


@register_case("ledger", "soccer", "nfl", "nhl")
def settle_ledger(sport):
    ledger, matches = predictor.Ledger("ledger.db"), read_running_league(sport)
    ledger.predict(matches, as_of=AS_OF, markets=MARKETS, trust=0.6)
    fixture = get_next_fixture(matches)
    bets = [("home", None), ("away", None), ("over", fixture["total_line"]), ("away", 0.25), ("home", -1)]
    for selection, line in bets:
        ledger.bet((fixture["home"], fixture["away"]), selection, 1.95, 10, line=line, date=fixture["date"])
    ledger.void(1)
    ledger.predict(read_league(sport), as_of=pd.Timestamp(AS_OF) + pd.Timedelta(days=14), stakes=False)
    tables = {"bets": ledger.bets(), "forecasts": ledger.forecasts(), "prices": ledger.prices()}
    tables |= {"scores": ledger.score(late=True).scores, "profit": ledger.betting(late=True).summary}
    # These columns hold the wall-clock time, or numbers and the release as JSON text.
    volatile = "_at$|^placed_on$|^details$"
    return {name: table.drop(columns=table.filter(regex=volatile).columns) for name, table in tables.items()}
