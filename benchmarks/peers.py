"""Throughput against other Python libraries. Ratings go from simulated games to pre-match probabilities.

Ours go through `backtests.run`. A peer's loop reads the same table, forecasts each match and then updates.
The slower peers get the first 30,000 matches, and all are compared by matches a second.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import elote
import glicko2
import pandas as pd
import penaltyblog
import trueskill
import trueskillthroughtime
from common import (
    FOOTBALL_DATA,
    HELD_OUT,
    load_divisions,
    measure_interleaved,
    measure_seconds,
    print_table,
    simulate_match_table,
)
from openskill.models import BradleyTerryFull, PlackettLuce
from peer_dixon_coles import forecast_weekly

import backtests
import leagues
import predictor

MATCH_COUNT, SAMPLE_SIZE, SMOOTHED_COUNT, SWEEP_COUNT = 1_000_000, 30_000, 1_500, 10


def iter_games(table: pd.DataFrame) -> Iterator[tuple[str, str, float]]:
    margins = table["home_score"] - table["away_score"]
    return zip(table["home"].tolist(), table["away"].tolist(), margins.tolist(), strict=True)


def run_penaltyblog_elo(table: pd.DataFrame) -> list[object]:
    elo, forecasts = penaltyblog.ratings.Elo(), []
    for home, away, margin in iter_games(table):
        forecasts.append(elo.calculate_match_probabilities(home, away))
        elo.update_ratings(home, away, 0 if margin > 0 else 1 if margin == 0 else 2)
    return forecasts


def run_openskill(table: pd.DataFrame) -> list[object]:
    model, forecasts = BradleyTerryFull(), []
    ratings = defaultdict(model.rating)
    for home, away, margin in iter_games(table):
        sides = [[ratings[home]], [ratings[away]]]
        forecasts.append(model.predict_win(sides))
        [ratings[home]], [ratings[away]] = model.rate(sides, ranks=[int(margin < 0), int(margin > 0)])
    return forecasts


def run_glicko2(table: pd.DataFrame) -> list[float]:
    players, forecasts = defaultdict(glicko2.Player), []
    for home, away, margin in iter_games(table):
        home_player, away_player, points = (
            players[home],
            players[away],
            0.5 + 0.5 * (margin > 0) - 0.5 * (margin < 0),
        )
        forecasts.append(
            1
            / (
                1
                + 10
                ** (
                    (away_player.rating - home_player.rating)
                    / 400
                    / math.hypot(1, math.hypot(home_player.rd, away_player.rd) / 315)
                )
            )
        )
        rating, deviation = home_player.rating, home_player.rd
        home_player.update_player([away_player.rating], [away_player.rd], [points])
        away_player.update_player([rating], [deviation], [1 - points])
    return forecasts


def run_elote(table: pd.DataFrame) -> list[float]:
    players, forecasts = defaultdict(elote.GlickoCompetitor), []
    for home, away, margin in iter_games(table):
        home_player, away_player = players[home], players[away]
        forecasts.append(home_player.expected_score(away_player))
        (home_player.beat if margin > 0 else home_player.tied if margin == 0 else home_player.lost_to)(
            away_player
        )
    return forecasts


def run_peer_smoother(table: pd.DataFrame) -> object:
    sides, results = zip(*(([[h], [a]], [m, 0]) for h, a, m in iter_games(table)), strict=True)
    days = (table["date"] - table["date"].min()).dt.days.tolist()
    history = trueskillthroughtime.History(list(sides), list(results), days, p_draw=0.25)
    history.convergence(epsilon=0, iterations=SWEEP_COUNT, verbose=False)
    return history.learning_curves()


def compare_throughput(teams: int, per_day: int) -> None:
    table = simulate_match_table(MATCH_COUNT, teams, per_day)
    filtered = table[table.index > 0]
    peers = {"openskill": run_openskill, "glicko2": run_glicko2, "elote": run_elote}
    slow = {f"peer {name}": partial(loop, table.head(SAMPLE_SIZE)) for name, loop in peers.items()}
    ours = {
        "elo, fit": partial(predictor.Elo().fit, table),
        "elo, fit on a filtered table": partial(predictor.Elo().fit, filtered),
        "elo, with scores": lambda: backtests.run(table, predictor.Elo()).scores,
    }
    for name in ("elo", "glicko", "glicko2", "trueskill", "beta-elo"):
        ours[name] = partial(backtests.run, table, predictor.make_model(name))
    times = measure_interleaved({"penaltyblog": partial(run_penaltyblog_elo, table), **slow, **ours}, 3)
    rates = {name: SAMPLE_SIZE / times[f"peer {name}"] for name in peers}
    fastest = max(rates, key=rates.__getitem__)
    rates["penaltyblog"] = MATCH_COUNT / times["penaltyblog"]
    jobs = []
    for name in ours:
        jobs.append((name, MATCH_COUNT / times[name], "penaltyblog" if name.startswith("elo") else fastest))
    short, smoother = (
        table.head(SMOOTHED_COUNT),
        predictor.TrueSkillThroughTime(draw_rate=0.25, iterations=SWEEP_COUNT),
    )
    rates["trueskillthroughtime"] = SMOOTHED_COUNT / measure_seconds(partial(run_peer_smoother, short), 1)
    jobs.append(
        (
            "ttt smoothing",
            SMOOTHED_COUNT / measure_seconds(partial(smoother.history, short)),
            "trueskillthroughtime",
        )
    )
    print_table(
        [
            {f"{teams:,} teams": name, "Matches a second": f"{rate:,.0f}", "Fastest peer": peer}
            | {"Its matches a second": f"{rates[peer]:,.0f}", "Ratio": f"{rate / rates[peer]:.0f}"}
            for name, rate, peer in jobs
        ]
    )


def compare_single_calls() -> None:
    """Time single calls on a ladder of 1,000 players, as a game server would make them."""
    table = simulate_match_table(SAMPLE_SIZE, 1_000, 100)
    played = list(
        table[["home", "away", "home_score", "away_score", "date"]].itertuples(index=False, name=None)
    )
    openskill_model = BradleyTerryFull()
    ratings = defaultdict(openskill_model.rating)

    def predict_with_peer() -> None:
        for home, away, *_ in played:
            openskill_model.predict_win([[ratings[home]], [ratings[away]]])

    def learn_with_peer() -> None:
        for home, away, scored, conceded, _ in played:
            sides = [[ratings[home]], [ratings[away]]]
            [ratings[home]], [ratings[away]] = openskill_model.rate(sides, scores=[scored, conceded])

    def learn(model: Any) -> None:
        model.fit(table.head(1))
        for home, away, scored, conceded, date in played[1:]:
            model.learn_one(home, away, scored, conceded, date=date)

    def predict(model: Any) -> None:
        date = played[-1][-1]
        for home, away, *_ in played:
            model.predict_one(home, away, date=date)

    jobs = {"openskill": (learn_with_peer, predict_with_peer)}
    for name in ("elo", "glicko2", "trueskill", "kalman"):
        model = predictor.make_model(name)
        jobs[name] = (partial(learn, model), partial(predict, model))
    rows = []
    for name, calls in jobs.items():
        learning, predicting = (1e6 * measure_seconds(call, 2) / SAMPLE_SIZE for call in calls)
        times = {"predict_one": predicting, "learn_one": learning, "Both": predicting + learning}
        rows.append({"Microseconds a match": name} | {title: f"{x:.1f}" for title, x in times.items()})
    print_table(rows)


def compare_walk_forward() -> None:
    table = load_divisions("E0")
    peer = measure_seconds(partial(forecast_weekly, table, 2019, 0.0018), 1)
    rows = []
    for name in ("kalman", "dixon-coles"):
        ours = measure_seconds(
            partial(backtests.run, table, predictor.make_model(name), season=HELD_OUT["soccer"]), 20
        )
        rows.append(
            {
                "Seven Premier League seasons": name,
                "Seconds": f"{ours:.3f}",
                "penaltyblog's": f"{peer:.1f}",
                "Ratio": f"{peer / ours:.0f}",
            }
        )
    print_table(rows)


def compare_free_for_all(sides: int, events: int) -> None:
    """Time updates alone. The peers get the names in finishing order, which is all that they need."""
    table = leagues.simulate_contests(events=events, players=2_000, sides=sides).dropna(subset="rank")
    orders = table.sort_values("rank").groupby("event", sort=False)["entrant"].agg(list).tolist()[:1_000]

    def run_peer(model: Any, create_rating: Any) -> None:
        ratings = defaultdict(create_rating)
        for names in orders:
            for name, (rating,) in zip(names, model.rate([[ratings[x]] for x in names]), strict=True):
                ratings[name] = rating

    openskill_model = [BradleyTerryFull(), PlackettLuce()]
    peers = {
        "trueskill": measure_seconds(partial(run_peer, trueskill, trueskill.Rating), 1) / len(orders),
        "openskill": min(measure_seconds(partial(run_peer, x, x.rating), 2) for x in openskill_model)
        / len(orders),
    }
    rows = []
    for name in ("trueskill", "trueskill2", "elo", "elo-mmr", "kalman"):
        seconds_per_event = (
            measure_seconds(partial(predictor.make_model(name, contests=True).fit, table)) / events
        )
        rows.append(
            {f"Free-for-all of {sides}": name, "Events a second": f"{1 / seconds_per_event:,.0f}"}
            | {f"Ratio to {x}": f"{y / seconds_per_event:.0f}" for x, y in peers.items()}
        )
    print_table(rows)


def compare_reading() -> None:
    files = sorted(FOOTBALL_DATA.glob("mmz4281/*/*.csv"))

    def with_pandas() -> list[pd.DataFrame]:
        return [pd.read_csv(file, encoding="latin-1", on_bad_lines="skip") for file in files]

    times = measure_interleaved(
        {"bare": with_pandas, "ours": partial(leagues.read, FOOTBALL_DATA / "mmz4281")}, 3
    )
    bare, ours = times.values()
    print(
        f"Reading {len(files)} football-data files:"
        f" {ours:.2f} s, which is {ours / bare:.1f} times pandas.read_csv\n"
    )


def main() -> None:
    compare_throughput(teams=20, per_day=10)
    compare_throughput(teams=100_000, per_day=1_000)
    compare_single_calls()
    compare_walk_forward()
    compare_free_for_all(sides=8, events=20_000)
    compare_reading()


if __name__ == "__main__":
    main()
