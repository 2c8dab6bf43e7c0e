"""Appending forecasts, results and closing odds to a ledger, within the caller's transaction.

Throughout, `now` is the current time as an ISO timestamp in UTC, a `match` is the ledger's record, and a
`row` comes from a match table.
"""

import json
import math
import sqlite3
from collections import Counter, defaultdict
from importlib import metadata

import pandas as pd

import leagues
from backtests.walk_forward.capabilities import HasSpec, get_model_spec
from backtests.walk_forward.protocols import PROBABILITY_COLUMNS
from leagues.matching.fixtures import UNMATCHED, KeyRule, match_fixtures
from leagues.sports import GENERIC, get_sport
from leagues.timezones import can_fall_on_day, get_timezone
from predictor.forecasting.overrides import AdjustedForecaster
from predictor.forecasting.result import Predictions
from predictor.ledger.advised import AdvisedBets
from predictor.ledger.linking import Schedule, get_start_time, to_match_records
from predictor.ledger.prices import PriceLog, build_price_row
from predictor.ledger.rows import FINAL_STATUSES, Row, insert_row, orient_selection, read_matches, to_records
from predictor.models.base.model import Model

_CLOSING_FIELDS = ["odds_home", "odds_draw", "odds_away", "odds_source"]
_STATE_FIELDS = [
    *("date", "status", "home_score", "away_score", "decided_in", "result_only", "neutral", "playoff"),
    *_CLOSING_FIELDS,
]
_GAME_KEY = ["pair", "date", "nth"]
_TOLERANCE = 1e-9


def _append_state(db: sqlite3.Connection, match_key: int, state: Row, now: str) -> None:
    insert_row(db, "updates", {"match": match_key, "seen_at": now, **state})


def _extract_state(row: Row, *, swapped: bool = False) -> Row:
    """Return the fields of `row` that the table `updates` stores, with the sides exchanged if `swapped`."""
    state = {name: row[name] for name in _STATE_FIELDS}
    state |= {"starts_at": get_start_time(row), "status": row["status"] or "scheduled"}
    if swapped:
        state["home_score"], state["away_score"] = state["away_score"], state["home_score"]
        state["odds_home"], state["odds_away"] = state["odds_away"], state["odds_home"]
    if state["status"] not in FINAL_STATUSES:  # Until then, its odds are not closing odds.
        state |= dict.fromkeys(_CLOSING_FIELDS)
    return state


def _resolve_start_time(row: Row, match: Row) -> str:
    """Return the start of a recorded `match`, given its `row`. An estimate never replaces a known time."""
    if row["start_utc"] or (row["time"] and get_timezone(row["league"])):
        return get_start_time(row)
    if match["start_utc"] and can_fall_on_day(pd.Timestamp(match["start_utc"]).timestamp(), row["date"]):
        return min(get_start_time(row | {"start_utc": match["start_utc"]}), match["starts_at"])
    if row["date"] == match["date"] and (row["time"] is None or match["status"] in FINAL_STATUSES):
        return match["starts_at"]
    return get_start_time(row)


def align_forecasts(db: sqlite3.Connection, forecasts: pd.DataFrame, schedule: Schedule) -> pd.DataFrame:
    """Return the ledger's `forecasts` with the team names and dates of `schedule`. Nothing is written."""
    first_keys: dict[int, int] = {}
    changes = {
        match["key"]: {
            # One match may have been recorded under each of a team's names.
            "match": first_keys.setdefault(row["position"], match["key"]),
            "date": pd.Timestamp(row["date"]),
            "starts_at": _resolve_start_time(row, match),
            "home": schedule.get_name(match["home"]),
            "away": schedule.get_name(match["away"]),
        }
        for match, row in schedule.link_matches(read_matches(db, schedule.sport))
    }
    forecasts = forecasts.copy()
    changes_by_key = pd.DataFrame.from_dict(changes, orient="index")
    forecasts.update(changes_by_key.reindex(forecasts["match"]).set_axis(forecasts.index))
    return forecasts.assign(late=forecasts["late"] | (forecasts["made_at"] >= forecasts["starts_at"]))


def assign_sport(db: sqlite3.Connection, schedule: Schedule) -> None:
    """Assign the sport of `schedule` to the matches of its teams that were recorded as generic."""
    if not get_sport(schedule.sport).is_known:
        return
    matches = read_matches(db, GENERIC.name)
    # Another sport's teams could have the same names, so some match of the league must be the same too.
    linked_leagues = {match["league"] for match, _ in schedule.link_matches(matches)}
    for match in matches:
        if match["league"] in linked_leagues and schedule.names.keys() & schedule.get_pair(match):
            insert_row(db, "sports", {"match": match["key"], "sport": schedule.sport})


def update_matches(db: sqlite3.Connection, schedule: Schedule, now: str) -> int:
    """Record the changed dates, results and odds in `schedule`, and return the number of new results."""
    assign_sport(db, schedule)
    result_count = 0
    for match, row in schedule.link_matches(read_matches(db, schedule.sport)):
        was_final = match["status"] in FINAL_STATUSES
        if was_final and row["status"] not in FINAL_STATUSES:  # An older source cannot revoke a result.
            continue
        state = _extract_state(row, swapped=schedule.is_swapped(row, match))
        if state["odds_home"] is None:
            state |= {name: match[name] for name in _CLOSING_FIELDS}
        state["starts_at"] = _resolve_start_time(row, match)
        if any(value != match[name] for name, value in state.items()):
            _append_state(db, match["key"], state, now)
            result_count += not was_final and state["status"] in FINAL_STATUSES
    return result_count


def add_closing_prices(db: sqlite3.Connection, schedule: Schedule, now: str) -> None:
    """Record the average closing odds in `schedule`, in every market of the ledger's matches."""
    links = schedule.link_matches(read_matches(db, schedule.sport))
    # Until the result is in, a source's odds may still move. A feed states when it observed its own.
    links = [(match, row) for match, row in links if row["status"] == "played" or _is_priced_at_start(row)]
    if not links:
        return
    offers = leagues.offers(schedule.table.iloc[[row["position"] for _, row in links]])
    prices = []
    for offer in to_records(offers[(offers["time"] == "closing") & (offers["bookmaker"] == "average")]):
        match, row = links[offer["match"]]
        priced_at = None if row["status"] == "played" else row["priced_at"]
        swapped = schedule.is_swapped(row, match)
        prices.append(
            build_price_row(offer, match["key"], swapped=swapped, closing=True, priced_at=priced_at)
        )
    PriceLog(db).add(prices, now)


def _is_priced_at_start(row: Row) -> bool:
    priced_at = pd.to_datetime(row["priced_at"] or "", utc=True, errors="coerce")
    return bool(
        pd.notna(priced_at) and pd.Timestamp(get_start_time(row)) - priced_at <= pd.Timedelta(hours=1)
    )


def add_forecasts(
    db: sqlite3.Connection, predictions: Predictions, schedule: Schedule, now: str
) -> Counter[str]:
    """Record `predictions` of the matches in `schedule`, with their odds and advised bets.

    Returns:
        The counts of "new", "late" and "duplicate" forecasts, and of new "bets".
    """
    label, model_id = _register_model(db, predictions)
    rows = to_match_records(predictions.table)
    offers_by_row = defaultdict(list)
    for offer in to_records(predictions.offers):
        offers_by_row[offer["match"]].append(offer)
    price_log = PriceLog(db)
    advised = AdvisedBets(db)
    counts: Counter[str] = Counter()
    for index, (row, match) in enumerate(
        zip(rows, _find_or_add_matches(db, rows, schedule, now), strict=True)
    ):
        swapped = schedule.is_swapped(row, match)
        forecast = {
            "match": match["key"],
            "model": model_id,
            "made_at": now,
            "as_of": f"{predictions.as_of:%Y-%m-%d}",
            "late": now >= match["starts_at"] or match["status"] in FINAL_STATUSES,
            **{f"p_{x}": row[f"p_{orient_selection(x, swapped)}"] for x in ("home", "draw", "away")},
        }
        offers = offers_by_row[index]
        prices = [
            build_price_row(offer, match["key"], swapped=swapped, closing=False, priced_at=row["priced_at"])
            for offer in offers
        ]
        price_log.add(prices, now)
        bets = [offer for offer in offers if offer["stake"] and advised.is_new(offer, forecast, label)]

        # Advice that is suppressed only because its bet is already open has not changed.
        is_suppressed = any(offer["objection"] == "advised" for offer in offers)
        duplicates = _find_equal_forecasts(db, forecast)
        if not bets and any(is_suppressed or _has_same_advice(x, row, schedule) for x in duplicates):
            counts["duplicate"] += 1
            continue
        details = {name: x for name, x in row.items() if x is not None and name not in PROBABILITY_COLUMNS}
        forecast["id"] = insert_row(db, "forecasts", forecast | {"details": json.dumps(details, default=str)})
        counts["late" if forecast["late"] else "new"] += 1
        for offer in bets:
            advised.add(offer | {"date": row["date"]}, forecast, label, swapped=swapped)
        counts["bets"] += len(bets)
    return counts


def _find_or_add_matches(db: sqlite3.Connection, rows: list[Row], schedule: Schedule, now: str) -> list[Row]:
    """Return the ledger's match for each fixture in `rows`, adding those that it lacks."""
    rows = [row | {"nth": x} for row, x in zip(rows, schedule.assign_game_indices(rows), strict=True)]
    recorded = read_matches(db, schedule.sport)[::-1]  # Of two records of one game, the later is used.
    positions = match_fixtures(
        _build_key_table(rows, schedule),
        _build_key_table(recorded, schedule).drop_duplicates(_GAME_KEY),
        [KeyRule(["pair", "match_id"]), KeyRule(_GAME_KEY)],
    )
    matches = []
    for row, position in zip(rows, positions, strict=True):
        match = add_match(db, row, row["nth"], schedule, now) if position == UNMATCHED else recorded[position]
        if (
            row["start_utc"]
            and get_start_time(row) != match["starts_at"]
            and match["status"] not in FINAL_STATUSES
        ):
            match["starts_at"] = get_start_time(row)
            _append_state(
                db, match["key"], {name: match[name] for name in (*_STATE_FIELDS, "starts_at")}, now
            )
        matches.append(match)
    return matches


def _build_key_table(rows: list[Row], schedule: Schedule) -> pd.DataFrame:
    keys = [(schedule.get_pair(row), row["date"], row["nth"], row["match_id"]) for row in rows]
    return pd.DataFrame(keys, columns=[*_GAME_KEY, "match_id"], dtype=object)


def _find_equal_forecasts(db: sqlite3.Connection, forecast: Row) -> list[sqlite3.Row]:
    """Return the recorded forecasts with the same probabilities that would make `forecast` redundant.

    A late forecast is compared with all earlier ones. A live one is compared with the last of its as-of
    day, or else the last of all, provided that this was live too.
    """
    query = "SELECT * FROM forecasts WHERE match = :match AND model = :model ORDER BY id"
    recorded = db.execute(query, forecast).fetchall()
    if not forecast["late"]:
        same_day = [row for row in recorded if row["as_of"] == forecast["as_of"]]
        recorded = [row for row in (same_day or recorded)[-1:] if not row["late"]]
    return [
        row for row in recorded if all(abs(row[x] - forecast[x]) < _TOLERANCE for x in PROBABILITY_COLUMNS)
    ]


def _has_same_advice(forecast: sqlite3.Row, row: Row, schedule: Schedule) -> bool:
    """Return whether a recorded `forecast` advises the same bet, odds and stake as `row`."""
    details = json.loads(forecast["details"])
    bet = details.get("bet")
    if bet in ("home", "away"):
        bet = orient_selection(bet, schedule.is_swapped(row, details))
    return bet == row.get("bet") and all(
        math.isclose(details.get(name) or 0, row.get(name) or 0, abs_tol=_TOLERANCE)
        for name in ("odds", "stake")
    )


def add_match(db: sqlite3.Connection, row: Row, game_index: int, schedule: Schedule, now: str) -> Row:
    """Record the match in `row`, in its state according to `schedule`, and return it with its `key`."""
    match = {name: row[name] for name in ("league", "season", "home", "away", "match_id")} | {
        "nth": game_index,
        "sport": schedule.sport,
        "listed": any(
            game["season"] == row["season"] for game in schedule.get_meetings(row, date=row["date"])
        ),
        "other_dates": schedule.format_other_dates(row),
    }
    match_key = insert_row(db, "matches", match)
    state = _extract_state(row)
    if match["listed"] and (listed := next(schedule.find_by_id_or_date(match | {"date": row["date"]}), None)):
        state = _extract_state(listed, swapped=schedule.is_swapped(listed, row))
    if row["time"] and state["date"] == row["date"]:
        state["starts_at"] = get_start_time(row)
    _append_state(db, match_key, state, now)
    return match | state | {"key": match_key}


def _register_model(db: sqlite3.Connection, predictions: Predictions) -> tuple[str, int]:
    """Return the label and the id of the model of `predictions`, adding it to the table `models` if new."""
    model = predictions.model
    label = get_model_spec(model) + (
        "" if predictions.inputs == "odds" else f" (inputs {predictions.inputs})"
    )
    model = model.model if isinstance(model, AdjustedForecaster) else model
    settings = model.memory.settings if isinstance(model, Model) and model.memory else {}
    settings_json = json.dumps(
        settings, sort_keys=True, default=lambda x: x.spec if isinstance(x, HasSpec) else type(x).__name__
    )
    values = [label, settings_json, metadata.version("sports-predictor")]
    db.execute("INSERT OR IGNORE INTO models (name, settings, version) VALUES (?, ?, ?)", values)
    query = "SELECT id FROM models WHERE name = ? AND settings = ? AND version = ?"
    return label, int(db.execute(query, values).fetchone()["id"])
