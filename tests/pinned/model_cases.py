"""Forecasts, ratings, explanations, metrics and tuning."""

from pathlib import Path

import pandas as pd
import simulated_sources
from sklearn.naive_bayes import GaussianNB

import backtests
import leagues
import predictor

from . import synthetic
from .registry import register_case, run_cli, write_csv

RATING_MODELS = ("base-rate", "elo", "harkness", "glicko", "glicko2", "trueskill", "ttt", "beta-elo", "pi")
CONTEST_MODELS = ("base-rate", "elo", "elo-mmr", "kalman", "trueskill", "trueskill2", "ttt")
MODEL_VARIANTS = {
    "elo": "elo:preset=none,margin=538,k_tiers=1520:24+1560:16,newcomer_k=50,floor=1450,hidden_pool=100",
    "beta-elo": "beta-elo:form=squared",
    "glicko": "glicko:averaged=false,period_days=14",
    "dixon-coles": "dixon-coles:low_scores=false",
    "ensemble": "ensemble:members=elo+pi,calibration=isotonic",
    "kalman": "kalman:joint_limit=12,idle_days=30",
}
AS_OF = "2023-11-25"


def read_league(sport):
    return leagues.read(synthetic.simulate_league(sport), sport=sport)


def read_running_league(sport):
    return leagues.read(synthetic.hide_results(synthetic.simulate_league(sport), AS_OF), sport=sport)


def walk_forward(matches, model, **options):
    """Return the model's own columns of a backtest's forecasts, without those copied from the input."""
    model = predictor.make_model(model) if isinstance(model, str) else model
    forecasts = backtests.run(matches, model, start=matches["date"].min(), **options).forecasts
    return forecasts.drop(columns=matches.columns, errors="ignore")


def walk_and_rate(matches, model):
    return {"forecasts": walk_forward(matches, model), "ratings": model.fit(matches).ratings()}


@register_case("model", *RATING_MODELS, "dixon-coles", "ensemble")
def run_match_model(name):
    matches = leagues.read(synthetic.simulate_divisions())
    model = predictor.make_model(name)
    tables = walk_and_rate(matches, model) | {"history": model.history(matches)}
    for sport in ("nhl",) if name == "dixon-coles" else synthetic.SPORTS[1:]:
        tables[sport] = walk_forward(read_league(sport), name).filter(regex="^p_|^expected_")
    return tables


@register_case("settings", *MODEL_VARIANTS)
def run_model_variant(name):
    return {"forecasts": walk_forward(read_league("soccer"), MODEL_VARIANTS[name], period="week")}


@register_case("model-classifier")
def run_classifier():
    model = predictor.Classifier(GaussianNB(), members="elo+glicko2")
    return {"forecasts": walk_forward(read_league("soccer"), model)}


@register_case("model-lineup")
def run_lineup():
    for season in (2020, 2021):
        Path(f"logs_{season}.csv").write_bytes(simulated_sources.build_game_logs(season))
    Path("ratings.csv").write_bytes(simulated_sources.build_player_ratings())
    model = predictor.Lineup(player_ratings="ratings.csv")
    return walk_and_rate(leagues.read("logs_2020.csv", "logs_2021.csv"), model) | {"players": model.players()}


@register_case("contests", *CONTEST_MODELS)
def run_contest_model(name):
    tables = {}
    for kind, per_side in (("races", 1), ("teams", 2)):
        contests = leagues.read(synthetic.simulate_contests(per_side))
        outputs = walk_and_rate(contests, predictor.make_model(name, contests=True))
        tables |= {f"{kind} {key}": table for key, table in outputs.items()}
    return tables


@register_case("contests-preset", "f1", "horses")
def run_contest_presets(source):
    files = (
        simulated_sources.build_motor_races()
        if source == "f1"
        else {"results.csv": simulated_sources.build_horse_races()}
    )
    for name, content in files.items():
        Path(name).write_bytes(content)
    contests = leagues.read(Path.cwd())
    result = backtests.run(contests, [predictor.make_model(name, contests=True) for name in CONTEST_MODELS])
    return {"contests": contests, "forecasts": result.forecasts, "scores": result.scores}


@register_case(
    "kalman", *(f"{sport}-{inputs}" for sport in synthetic.SPORTS for inputs in ("results", "stats", "odds"))
)
def run_kalman(variant):
    """Whole seasons, so the late-season covariates apply. The NFL and the NHL have starters."""
    sport, inputs = variant.split("-")
    model = predictor.Kalman(evidence=["tackles"]) if variant == "generic-stats" else predictor.Kalman()
    matches = leagues.read(synthetic.simulate_league(sport), sport=sport, statistics=["tackles"])
    return {"forecasts": walk_forward(matches, model, inputs=inputs)}


@register_case("kalman", "covariates", "evidence", "priors")
def run_kalman_with_user_inputs(setting):
    source = synthetic.simulate_league("nfl")
    matches = leagues.read(source, known_before=["injuries", "wind"], statistics=["tackles"])
    values = {
        "covariates": ["injuries", "wind"],
        "evidence": ["tackles"],
        "priors": write_csv(synthetic.make_priors(source), "priors.csv"),
    }
    model = predictor.Kalman(**{setting: values[setting]})
    tables = {inputs: walk_forward(matches, model, inputs=inputs) for inputs in ("stats", "odds")}
    return tables | {"explain": model.fit(matches[:-11]).explain(matches[-11:])}


@register_case("kalman-divisions-and-cups", "results", "odds")
def run_kalman_across_leagues(inputs):
    matches = leagues.restrict(leagues.read(synthetic.simulate_divisions()), inputs)
    model = predictor.Kalman()
    tables = walk_and_rate(matches, model) | {"league ratings": model.ratings(league="championship")}
    cup_match = (
        matches[matches["league"] == "champions-league"].tail(4).assign(date=pd.Timestamp("2023-12-20"))
    )
    return tables | {"explain": model.explain(cup_match)}


@register_case("kalman-shots-without-xg", "stats", "odds")
def run_kalman_on_shots(inputs):
    source = synthetic.simulate_league("soccer")
    matches = leagues.read(source.drop(columns=source.filter(regex="xg$|deep$").columns))
    return {"forecasts": walk_forward(matches, "kalman", inputs=inputs)}


@register_case("kalman-winners-only")
def run_kalman_without_scores():
    source = synthetic.simulate_league("generic")
    margin = source["home_score"] - source["away_score"]
    source = source[["date", "home", "away"]].assign(winner=source["home"].where(margin > 0, source["away"]))
    return walk_and_rate(leagues.read(source, sport="generic"), predictor.Kalman())


@register_case("kalman-internationals")
def run_kalman_on_national_teams():
    source = synthetic.simulate_league("soccer").filter(regex="^(date|home|away|neutral|sport)$|_score")
    source = source.assign(league="internationals", importance=1 + source.index % 3)
    return walk_and_rate(leagues.read(source), predictor.Kalman())


@register_case("kalman-late-season", "soccer", "nfl", "nhl", "nba")
def explain_late_season(sport):
    matches = read_league(sport)
    table = predictor.explain(matches, as_of=matches["date"].iloc[-16], days=14).table
    assert table["at_stake"].abs().max() > 0
    return {"explain": table}


@register_case("ratings", *synthetic.SPORTS)
def rate_teams(sport):
    matches = read_running_league(sport)
    model = predictor.Kalman().fit(matches)
    tables = {"ratings": model.ratings(), "history": model.history(matches)}
    if sport in ("nfl", "nhl"):
        tables |= {"starters": model.starter_ratings(), "likely starters": model.likely_starters()}
    path = write_csv(synthetic.simulate_league(sport))
    return tables | {"command": run_cli("ratings", path, "--as-of", AS_OF)}


@register_case("explain", *synthetic.SPORTS)
def explain_fixtures(sport):
    matches = read_running_league(sport)
    team = synthetic.simulate_league(sport)["home"].iloc[-1]
    starters = {team: f"{team} second"} if sport in ("nfl", "nhl") else None
    explanation = predictor.explain(matches, as_of=AS_OF, days=28, adjust={team: -0.4}, starters=starters)
    return {"explain": explanation.table}


@register_case("online", *RATING_MODELS, "dixon-coles", "kalman")
def learn_one_match_at_a_time(name):
    model, forecasts = predictor.make_model(name), []
    for match in synthetic.simulate_league("soccer")[80:105].itertuples():
        context = {"date": match.date, "neutral": match.neutral, "sport": "soccer"}
        forecasts.append(model.predict_one(match.home, match.away, **context))
        model.learn_one(match.home, match.away, match.home_score, match.away_score, **context)
    return {"forecasts": pd.DataFrame(forecasts), "ratings": model.ratings()}


@register_case("metrics", "soccer", "nfl", "nhl")
def score_backtest(sport):
    result = backtests.run(read_league(sport), [predictor.Kalman(), predictor.Elo()])
    tables = {name: getattr(result, name) for name in ("ranking", "calibration", "bias")}
    tables |= {market: result.on_market(market).scores for market in ("total", "handicap")}
    return tables | {"seasons": result.breakdown(), "reliability": result.reliability()}


# Finite-difference gradients amplify rounding errors, which differ between processors.
@register_case("tune", "elo", "kalman", tolerance=1e-5)
def tune_model(name):
    tuned = backtests.tune(read_league("soccer"), predictor.make_model(name), market_weight=0.5, steps=2)
    losses = {"before": tuned.log_loss_before, "after": tuned.log_loss}
    return {"settings": pd.json_normalize(dict(tuned.settings)), "log loss": pd.DataFrame([losses])}


@register_case("matchmaking")
def match_players():
    ratings = predictor.TrueSkill().fit(leagues.read(synthetic.simulate_contests(2))).ratings()
    return {"pairs": predictor.pair_queue(ratings), "teams": predictor.split_teams(ratings)}
