"""Entity resolution of team names, from the matches that two sources both list.

Blocking proposes two names as candidates if they have the same score or the same opponent on the same day.
A candidate pair is confirmed if nearly all its matches agree, opponents included, and its match score exceeds
a threshold. The score is a log likelihood ratio in nats: a coincidence of probability exp(-n) scores n.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, IntArray
from leagues.matching.fixtures import DAY_RANGE, encode_pairs
from leagues.sports import Sport
from leagues.teams import strip_legal_form

_MIN_MATCH_SCORE = 10.0
"""The log of the number of names is added, as a correction for multiple comparisons."""
_SAME_OPPONENT_SCORE = 5.0
"""A team plays once a day, so its opponents in two sources are one team unless a source is wrong."""
_GENERIC_SAME_OPPONENT_SCORE = 2.0
_SAME_SCHEDULE_SCORE = 0.5
"""Two leagues may share a schedule, so this counts only for a pair that other evidence has proposed."""
_SAME_WINNER_SCORE = 0.7
_SAME_BASE_NAME_SCORE = 6.0
_MIN_AGREEMENT = 0.75
_MIN_EXACT_AGREEMENT = 0.6
_MIN_COVERAGE = 0.5
# These bound the work per match, so that the running time is linear.
_PROBES_PER_YEAR = 12
_MAX_BLOCK_SIZE = 60
_MAX_CANDIDATES = 3
_MAX_ITERATIONS = 4

_PAIR = ["team", "team_b"]


def resolve_team_identities(
    table: pd.DataFrame, publisher: IntArray, editions: pd.DataFrame, sport: Sport
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Find the pairs of names in `table` that are one team.

    Args:
        table: The stacked batches. `home` and `away` share their categories.
        publisher: The code of each row's publisher.
        editions: Each `team` with each `edition` (one publisher's season) that lists it. Two names in one
            edition are two teams.
        sport: The table's sport.

    Returns:
        The confirmed pairs, the highest score first, and the uncertain ones, which met the same opponent on
        the same day too rarely to decide. Both have `team`, `team_b`, `agreement_count` and `match_score`.
    """
    names = table["home"].cat.categories
    sides = _stack_sides(table, publisher)
    similar_names = _find_equal_base_names(names, sides)
    candidates = _generate_candidates(sides, similar_names, editions)
    comparisons = _filter_consistent(_compare_matches(candidates, sides), sides)
    confirmed_ids = np.zeros(0, np.int64)
    for _ in range(_MAX_ITERATIONS):  # A confirmed pair is a known opponent in the next iteration.
        pairs = _score_pairs(comparisons, confirmed_ids, similar_names, sport)
        threshold = _MIN_MATCH_SCORE + np.log(len(names))
        pairs["is_confirmed"] = (pairs["match_score"] >= threshold) & (pairs["agreement_count"] >= 2)
        if pairs["is_confirmed"].sum() == len(confirmed_ids):
            break
        confirmed_ids = _get_ids(pairs)[pairs["is_confirmed"]]
    pairs = pairs.sort_values("match_score", ascending=False, kind="stable")
    conflicting_ids = _find_conflicts(pairs[pairs["is_confirmed"]], editions)
    is_confirmed = pairs["is_confirmed"] & ~np.isin(_get_ids(pairs), conflicting_ids)
    return pairs[is_confirmed], pairs[~is_confirmed & (pairs["anchor_count"] > 0)]


def _get_ids(pairs: pd.DataFrame) -> IntArray:
    return encode_pairs(pairs["team"], pairs["team_b"])


def _stack_sides(table: pd.DataFrame, publisher: IntArray) -> pd.DataFrame:
    """Return a row for each team and match, on the days that several publishers cover.

    `surprisal` is minus the log frequency of the score. `in_all_sources` marks the rows whose team every
    covering publisher lists on that day.
    """
    days = table["date"].to_numpy().astype("datetime64[D]").astype(np.int64)
    coverage = pd.DataFrame({"day": days, "publisher": publisher}).drop_duplicates()
    coverage = pd.concat([coverage.assign(day=coverage["day"] + offset) for offset in (-1, 0, 1)])
    publisher_count = coverage.drop_duplicates()["day"].value_counts().reindex(days).to_numpy()
    row_mask = (publisher_count > 1) & table["status"].isin(["played", "scheduled"]).to_numpy()
    home_rows = pd.DataFrame(
        {
            "team": table["home"].cat.codes.to_numpy(np.int64),
            "opponent": table["away"].cat.codes.to_numpy(np.int64),
            "day": days,
            "scored": table["home_score"].to_numpy(),
            "conceded": table["away_score"].to_numpy(),
            "result_only": np.asarray(table.get("result_only", np.zeros(len(table))), bool),
            "publisher": publisher,
            "publisher_count": publisher_count,
        }
    )[row_mask].drop_duplicates()
    swapped = {"team": "opponent", "opponent": "team", "scored": "conceded", "conceded": "scored"}
    sides = pd.concat([home_rows, home_rows.rename(columns=swapped)], ignore_index=True)
    # Where a team plays several times a day, the day does not identify the match.
    is_ambiguous = sides.duplicated(["team", "day", "publisher"], keep=False).to_numpy().reshape(2, -1)
    sides = sides[~np.tile(is_ambiguous.any(axis=0), 2)]
    frequency = sides.groupby(["scored", "conceded"])["team"].transform("size") / sides["scored"].count()
    listing_count = sides.groupby(["team", "day"])["team"].transform("size")
    sides = sides.assign(
        surprisal=-np.log(frequency), in_all_sources=listing_count == sides["publisher_count"]
    )
    return sides.drop_duplicates(["team", "opponent", "day", "scored", "conceded"]).drop(
        columns="publisher_count"
    )


def _find_equal_base_names(names: Sequence[str], sides: pd.DataFrame) -> pd.DataFrame:
    """Return the pairs of unresolved teams whose names differ only in a legal form such as FC."""
    teams = pd.DataFrame({"team": sides["team"][~sides["in_all_sources"]].unique()})
    base_names = np.array([strip_legal_form(names[team]) for team in teams["team"]], object)
    teams["base_name"] = pd.factorize(base_names)[0]
    teams = teams[teams.groupby("base_name")["team"].transform("size") <= _MAX_CANDIDATES + 1]
    pairs = teams.merge(teams, on="base_name", suffixes=("", "_b"))
    return pairs.loc[pairs["team"] < pairs["team_b"], _PAIR]


def _join_adjacent_days(left: pd.DataFrame, right: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Join rows of different publishers on `keys`, at most a day apart. The right columns end in `_b`."""
    right_keys = [f"{key.removesuffix('_b')}_b" for key in keys]
    shifted = pd.concat([left.assign(day_b=left["day"] + offset) for offset in (0, -1, 1)])
    joined = shifted.merge(right.add_suffix("_b"), left_on=[*keys, "day_b"], right_on=[*right_keys, "day_b"])
    return joined[joined["publisher"] != joined["publisher_b"]]


def _generate_candidates(
    sides: pd.DataFrame, similar_names: pd.DataFrame, editions: pd.DataFrame
) -> pd.DataFrame:
    """Return a few candidate pairs per team, by blocking on the opponent and on the score."""
    unresolved = sides[~sides["in_all_sources"]]
    columns = ["team", "day", "publisher", "opponent"]
    same_opponent = _join_adjacent_days(unresolved[columns], sides[columns], ["opponent"])

    score = ["scored", "conceded"]
    scored = unresolved[["team", "day", "publisher", *score]].dropna()
    scored = scored[scored.groupby(["day", *score])["team"].transform("size") <= _MAX_BLOCK_SIZE]
    shuffled = scored.sample(frac=1, random_state=0)
    probes = shuffled.groupby([shuffled["team"], shuffled["day"] // 365]).head(_PROBES_PER_YEAR)
    same_score = _join_adjacent_days(probes, scored, score)

    candidates = [similar_names]
    for joined, min_count in ((same_opponent, 1), (same_score, 2)):
        counts = joined.loc[joined["team"] != joined["team_b"], _PAIR].value_counts()
        pairs = counts[counts >= min_count].index.to_frame(index=False)
        candidates.append(pairs.groupby("team").head(2 * _MAX_CANDIDATES))
    pairs = pd.concat(candidates, ignore_index=True).astype(np.int64)
    ids = np.unique(_get_ids(pairs[~_have_common_edition(pairs, editions)]))
    return pd.DataFrame({"team": ids >> 32, "team_b": ids & 0xFFFFFFFF})


def _have_common_edition(pairs: pd.DataFrame, editions: pd.DataFrame) -> BoolArray:
    common = pairs[_PAIR].merge(editions, on="team").merge(editions.rename(columns={"team": "team_b"}))
    return np.isin(_get_ids(pairs), _get_ids(common))


def _compare_matches(candidates: pd.DataFrame, sides: pd.DataFrame) -> pd.DataFrame:
    """Compare, for each candidate pair, the matches that its two names play within a day of each other."""
    joined = _join_adjacent_days(candidates.merge(sides, on="team"), sides, ["team_b"]).reset_index(drop=True)
    margin, margin_b = (joined[f"scored{suffix}"] - joined[f"conceded{suffix}"] for suffix in ("", "_b"))
    is_result_only = joined["result_only"] | joined["result_only_b"]
    same_score = (joined["scored"] == joined["scored_b"]) & (margin == margin_b)
    same_result = same_score.where(~is_result_only, np.sign(margin) == np.sign(margin_b))
    is_unscored = margin.isna() | margin_b.isna()
    return joined[[*_PAIR, "day"]].assign(
        pair=_get_ids(joined),
        opponents=encode_pairs(joined["opponent"], joined["opponent_b"]),
        same_opponent=joined["opponent"] == joined["opponent_b"],
        same_day=joined["day"] == joined["day_b"],
        is_unscored=is_unscored,
        is_compatible=same_result | is_unscored,
        surprisal=joined["surprisal"].mask(is_result_only, _SAME_WINNER_SCORE).mask(is_unscored, 0.0),
    )


def _filter_consistent(comparisons: pd.DataFrame, sides: pd.DataFrame) -> pd.DataFrame:
    """Return the agreeing matches of the candidate pairs whose matches nearly all agree.

    Opponents agree if they have one name or are a remaining candidate pair, so pairs are removed until a
    fixed point is reached.
    """
    while True:
        opponents_agree = comparisons["same_opponent"] | comparisons["opponents"].isin(comparisons["pair"])
        agrees = opponents_agree & comparisons["is_compatible"]
        # The right opponent with a different score counts as half an agreement.
        agreement = agrees.astype(float).mask(opponents_agree & ~agrees, 0.5)
        by_day = agreement.groupby([comparisons["pair"], comparisons["day"]]).max()
        is_consistent = by_day.groupby(level="pair").mean() >= _MIN_AGREEMENT
        is_consistent &= (by_day == 1).groupby(level="pair").mean() > _MIN_EXACT_AGREEMENT
        row_mask = comparisons["pair"].map(is_consistent).to_numpy(bool)
        if row_mask.all():
            break
        comparisons = comparisons[row_mask]
    agreeing = comparisons[agrees].sort_values(["same_day", "surprisal"], ascending=False, kind="stable")
    agreeing = agreeing.drop_duplicates(["pair", "day"])
    return agreeing[agreeing["pair"].isin(_find_covered_pairs(agreeing, sides))]


def _find_covered_pairs(agreeing: pd.DataFrame, sides: pd.DataFrame) -> pd.Index:
    """Return the pairs whose `agreeing` matches are at least `_MIN_COVERAGE` of those in their date range."""
    ranges = agreeing.groupby(["pair", *_PAIR])["day"].agg(["min", "max", "size"]).reset_index(_PAIR)
    match_days = np.unique(sides["team"] * DAY_RANGE + sides["day"])
    match_counts = [
        np.searchsorted(match_days, ranges[name] * DAY_RANGE + ranges["max"], side="right")
        - np.searchsorted(match_days, ranges[name] * DAY_RANGE + ranges["min"])
        for name in _PAIR
    ]
    return ranges.index[ranges["size"] >= _MIN_COVERAGE * np.minimum(*match_counts)]


def _score_pairs(
    agreeing: pd.DataFrame, confirmed_ids: IntArray, similar_names: pd.DataFrame, sport: Sport
) -> pd.DataFrame:
    """Sum each pair's `match_score` over its `agreeing` matches. An anchor is one with a known opponent."""
    is_anchor = agreeing["same_opponent"] | agreeing["opponents"].isin(confirmed_ids)
    if sport.plays_series or not sport.is_known:  # The next day may have another opponent.
        is_anchor &= agreeing["same_day"]
    if sport.is_known:
        opponent_score = np.where(
            is_anchor, _SAME_OPPONENT_SCORE, _SAME_SCHEDULE_SCORE * agreeing["is_unscored"]
        )
    else:
        opponent_score = _GENERIC_SAME_OPPONENT_SCORE * is_anchor
    terms = agreeing[_PAIR].assign(
        match_score=agreeing["surprisal"] + opponent_score, agreement_count=1, anchor_count=is_anchor
    )
    pairs = terms.groupby(_PAIR, as_index=False).sum()
    pairs["match_score"] += _SAME_BASE_NAME_SCORE * np.isin(_get_ids(pairs), _get_ids(similar_names))
    return pairs


def _find_conflicts(pairs: pd.DataFrame, editions: pd.DataFrame) -> IntArray:
    """Return the ids of the `pairs` that would together merge two names of one edition."""
    reversed_pairs = pairs[_PAIR].rename(columns={"team": "team_b", "team_b": "team"})
    links = pd.concat([pairs[_PAIR], reversed_pairs]).merge(editions, on="team")
    return _get_ids(links[links.duplicated(["team_b", "edition"], keep=False)])
