"""Clubs that one publisher renames between seasons, as "Rio Ave" becomes "Rio Ave FC"."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray
from leagues.catalog import find_league
from leagues.schema.columns import SIDES
from leagues.teams import strip_legal_form, tokenize_name

# The numbers of table positions from which a club may leave its division, play-offs included.
_RELEGATION_RANKS = 4
_PROMOTION_RANKS = 8
_RESERVE_TEAM_TOKENS = frozenset(
    {"b", "c", "ii", "iii", "2", "jong", "u19", "u21", "u23", "castilla", "atletic"}
)


def find_renamed_clubs(table: pd.DataFrame, row_mask: BoolArray) -> Iterator[tuple[int, int]]:
    """Yield the pairs of team codes that are one club in the rows `row_mask`, which are one publisher's."""
    names = table["home"].cat.categories
    standings = _compute_standings(
        table.loc[row_mask, ["league", "season", *SIDES, "home_score", "away_score"]]
    )
    # A cup has different entrants each year, so absence from it is no evidence.
    countries = {
        name: league.country
        for name in standings["league"].unique()
        if (league := find_league(name)) and not league.cup
    }
    for _, country_standings in standings.groupby(standings["league"].map(countries)):
        yield from _find_legal_form_changes(country_standings, names)
        yield from _find_successors(country_standings, names)


def _compute_standings(matches: pd.DataFrame) -> pd.DataFrame:
    """Return each team's `rank` by points per game, in each league and season."""
    margin = (matches["home_score"] - matches["away_score"]).to_numpy()
    margins = np.concatenate([margin, -margin])
    sides = pd.DataFrame(
        {
            "league": np.tile(matches["league"].to_numpy(object), 2),
            "season": np.tile(matches["season"], 2),
            "team": np.concatenate([matches[side].cat.codes for side in SIDES]),
            "points": np.select([margins > 0, margins == 0, margins < 0], [3, 1, 0], np.nan),
        }
    )
    standings = sides.groupby(["league", "season", "team"], as_index=False)["points"].mean()
    return standings.assign(rank=standings.groupby(["league", "season"])["points"].rank(ascending=False))


def _find_legal_form_changes(standings: pd.DataFrame, names: pd.Index) -> Iterator[tuple[int, int]]:
    """Yield the pairs in which one name only adds a token such as FC or 1909, and no season has both."""
    seasons = standings.groupby("team", sort=False)["season"].agg(set).to_dict()
    teams_by_base_name = defaultdict(list)
    for team in seasons:
        teams_by_base_name[strip_legal_form(names[team])].append(team)
    for teams in teams_by_base_name.values():
        pairs = list(combinations(teams, 2))
        if not any(seasons[first] & seasons[second] for first, second in pairs):
            yield from (pair for pair in pairs if _is_extension(names[pair[0]], names[pair[1]]))


def _find_successors(standings: pd.DataFrame, names: pd.Index) -> Iterator[tuple[int, int]]:
    """Yield the pairs in which a mid-table club disappears, and a variant of its name enters that league."""
    teams_by_season = standings.groupby("season")["team"].agg(set).to_dict()
    ranks: dict[tuple[str, int], dict[int, float]] = defaultdict(dict)
    for row in standings.itertuples():
        ranks[row.league, row.season][row.team] = row.rank
    for (league_name, season), season_ranks in ranks.items():
        next_ranks = ranks.get((league_name, season + 1))
        if not next_ranks:
            continue
        league = find_league(league_name)
        promotion_ranks = _PROMOTION_RANKS if league and league.tier > 1 else 0
        departed = set(season_ranks) - teams_by_season[season + 1]
        arrived = set(next_ranks) - teams_by_season[season]
        pairs = [(old, new) for old, new in product(departed, arrived) if _is_variant(names[old], names[new])]
        pair_counts = Counter(team for pair in pairs for team in pair)
        for old, new in pairs:
            is_mid_table = promotion_ranks < season_ranks[old] <= len(season_ranks) - _RELEGATION_RANKS
            if is_mid_table and pair_counts[old] == pair_counts[new] == 1:
                yield old, new


def _has_nested_tokens(name: str, other: str) -> bool:
    """Return whether one name's tokens are a subset of the other's, and the rest marks no reserve team."""
    first, second = set(tokenize_name(name)), set(tokenize_name(other))
    return (first <= second or second <= first) and not (first ^ second) & _RESERVE_TEAM_TOKENS


def _is_extension(name: str, other: str) -> bool:
    """Return whether one name adds tokens, but no inner year: CSKA 1948 Sofia is not CSKA Sofia."""
    shorter, longer = sorted((tokenize_name(name), tokenize_name(other)), key=len)
    adds_inner_year = any(token.isdigit() and token not in shorter for token in longer[1:-1])
    return _has_nested_tokens(name, other) and not adds_inner_year


def _is_variant(name: str, other: str) -> bool:
    """Return whether the names nest, without rival legal forms as in VfB Lübeck and 1. FC Phönix Lübeck."""
    first, second = (set(tokenize_name(x)) - set(strip_legal_form(x).split()) for x in (name, other))
    have_nested_legal_forms = first <= second or second <= first
    return have_nested_legal_forms and _has_nested_tokens(strip_legal_form(name), strip_legal_form(other))
